// Quantising and dequantising: ONNX's two nodes where they can hold the parameters, else
// arithmetic.
#include <cmath>

#include "switches.hpp"

using namespace opweave;

namespace {

struct Range {
  static Range of(DType dtype) {
    const int64_t count = int64_t{1} << bit_width(dtype);
    return is_unsigned(dtype) ? Range{0, count - 1} : Range{-count / 2, count / 2 - 1};
  }
  bool holds(Range other) const { return lowest <= other.lowest && other.highest <= highest; }

  int64_t lowest, highest;
};

/// The one number in a constant tensor, or else the value itself.
Value simplified(Value value) {
  if (!value.is_tensor() || !value.numel().is(1)) return value;
  const Value contents = value.contents();
  return contents.is_none() ? aten::reshape(value, Ints{}) : contents[0];
}

/// The tensor of an op, with its scales and zero points laid out as ONNX wants them.
class Quantizer {
 public:
  explicit Quantizer(const Context& ctx)
      : x_(ctx.argument(size_t{0})),
        shape_(x_.shape()),
        scale_(ctx.argument(1)),
        zero_(ctx.argument(2)),
        lowest_(simplified(ctx.argument("quant_min"))),
        highest_(simplified(ctx.argument("quant_max"))),
        opset_(ctx.opset()) {
    if (ctx.has("axis")) {
      axis_ = ctx.axis("axis", x_);
    } else if (ctx.has("group_size")) {
      group(min(ctx.size("group_size"), x_.size(-1)));
    } else if (ctx.name().ends_with("per_token")) {
      by_rows(x_.size(-1));
    } else {
      scale_ = simplified(scale_);
      zero_ = simplified(zero_);
    }
  }

  Value input() const { return x_; }
  /// Gives a result the shape that the input had.
  Value restored(Value result) const { return aten::reshape(result, shape_); }

  /// The narrowest type for the range. Never 4 bits: ONNX Runtime reuses the buffer of such a
  /// tensor for an 8-bit one of the same shape, and overruns it.
  DType narrowest_dtype() const {
    for (const DType dtype : {DType::uint8, DType::int8, DType::uint16, DType::int16}) {
      if (Range::of(dtype).holds(range())) return dtype;
    }
    return DType::int32;
  }

  bool fits_node(DType dtype) const {
    return is_integer(dtype) && bit_width(dtype) <= (opset_ >= 21 ? 16 : 8) &&
           x_.dtype() != DType::float64 && lowest_.is_constant() && highest_.is_constant() &&
           zero_points_within(Range::of(dtype));
  }

  Value quantize(DType dtype) const {
    if (!fits_node(dtype)) return clamped_levels().to(dtype);
    Value x = x_.to(DType::float32);
    const bool narrow = !range().holds(Range::of(dtype));
    // Clipping first keeps the node next to its DequantizeLinear, where runtimes look for it.
    if (narrow && !axis_) {
      const auto real = [&](Value level) { return ((level - zero_) * scale_).to(DType::float32); };
      x = onnx::Clip(x, real(lowest_), real(highest_));
    }
    const Value levels = node(onnx::QuantizeLinear, x, zero_.to(dtype));
    return narrow && axis_ ? onnx::Clip(levels, lowest_.to(dtype), highest_.to(dtype)) : levels;
  }

  Value dequantize(Value levels) const {
    const DType dtype = levels.dtype();
    if (dtype == DType::int32 && zero_points_within({0, 0})) {
      return node(onnx::DequantizeLinear, levels, none);
    }
    if (!fits_node(dtype)) return real_values(levels);
    return node(onnx::DequantizeLinear, levels, zero_.is_none() ? none : zero_.to(dtype));
  }

  Value round_trip() const {
    const DType dtype = narrowest_dtype();
    return fits_node(dtype) ? dequantize(quantize(dtype)) : real_values(clamped_levels());
  }

  /// Whether each element is inside the range.
  Value unclipped() const { return (levels() >= lowest_) & (levels() <= highest_); }

 private:
  Range range() const { return {lowest_.to_int(), highest_.to_int()}; }

  /// Makes a matrix with one scale for each row.
  void by_rows(Size width) {
    x_ = aten::reshape(x_, {x_.numel() / width, width});
    reshape_parameters({x_.size(0)});
    axis_ = 0;
  }

  void group(Size width) {
    if (opset_ < 21 || !width.is_static()) return by_rows(width);
    Shape groups = shape_;
    groups.back() = groups.back() / width;
    reshape_parameters(groups);
    axis_ = x_.rank() - 1;
    block_ = width.lowest();
  }

  void reshape_parameters(const Shape& shape) {
    scale_ = aten::reshape(scale_, shape);
    if (!zero_.is_none()) zero_ = aten::reshape(zero_, shape);
  }

  /// Integer zero points that cannot be seen are taken to be levels, as PyTorch's observers make
  /// them.
  bool zero_points_within(Range range) const {
    if (zero_.is_none()) return true;
    const Value known = zero_.is_tensor() ? zero_.contents() : Value(ValueList{zero_});
    if (known.is_none() || (zero_.is_number() && !zero_.is_constant())) {
      return is_integer(zero_.dtype()) && range.lowest < range.highest;
    }
    for (const double zero : known.to_doubles()) {
      if (zero != std::floor(zero) || zero < range.lowest || zero > range.highest) return false;
    }
    return true;
  }

  Value node(Op op, Value x, Value zero) const {
    std::vector<Arg> arguments{x, scale_.to(DType::float32), zero};
    if (axis_) arguments.push_back("axis"_a = *axis_);
    if (block_ > 0) arguments.push_back("block_size"_a = block_);
    return op.apply(arguments).with_shape(x.shape());
  }

  /// A scale or zero point, made to broadcast against the tensor.
  Value spread(Value parameter) const {
    if (!axis_) return parameter;
    if (block_ > 0) return aten::repeat_interleave(parameter, block_, *axis_);
    Shape shape(x_.rank() - *axis_, 1);
    shape[0] = parameter.size(0);
    return aten::reshape(parameter, shape);
  }

  Value levels() const {
    const Value x = is_half(x_.dtype()) ? x_.to(DType::float32) : x_;
    // ONNX Runtime would turn a product with `1 / scale` into a quotient, which rounds otherwise.
    const Value scale = spread(scale_);
    const Value scaled = x * (scale.is_tensor() ? aten::reciprocal(scale) : 1.0 / scale);
    if (is_floating(zero_.dtype())) return aten::round(scaled + spread(zero_));
    return aten::round(scaled) + spread(zero_);
  }

  Value clamped_levels() const { return aten::clamp(levels(), lowest_, highest_); }

  Value real_values(Value levels) const {
    // Unlike a Cast, this is never folded into the weights.
    if (levels.is_constant() && bit_width(levels.dtype()) == 8 && opset_ >= 10) {
      levels = onnx::DequantizeLinear(levels, Value(1).to(DType::float32));
    }
    if (levels.dtype() != DType::float64) levels = levels.to(DType::float32);
    return (zero_.is_none() ? levels : levels - spread(zero_)) * spread(scale_);
  }

  Value x_;
  Shape shape_;
  Value scale_, zero_, lowest_, highest_;
  int opset_;
  std::optional<Axis> axis_;
  int64_t block_ = 0;
};

Value fake_quantized(const Quantizer& quantizer) {
  return quantizer.round_trip().to(quantizer.input().dtype());
}

}  // namespace

OPWEAVE_TRANSLATION(quantize) {
  const Quantizer quantizer(ctx);
  return quantizer.restored(quantizer.quantize(ctx.argument("dtype").dtype()));
}

OPWEAVE_TRANSLATION(dequantize) {
  const Quantizer quantizer(ctx);
  const DType dtype = ctx.dtype("out_dtype", ctx.dtype("output_dtype", DType::float32));
  return quantizer.restored(quantizer.dequantize(quantizer.input())).to(dtype);
}

OPWEAVE_TRANSLATION(fake_quantize) { return fake_quantized(Quantizer(ctx)); }

OPWEAVE_TRANSLATION(fake_quantize_with_mask) {
  const Quantizer quantizer(ctx);
  if (ctx.has("fake_quant_enabled") && !switched_on(ctx, "fake_quant_enabled")) {
    return {quantizer.input(), aten::ones_like(quantizer.input(), "dtype"_a = DType::boolean)};
  }
  return {fake_quantized(quantizer), quantizer.unclipped()};
}
