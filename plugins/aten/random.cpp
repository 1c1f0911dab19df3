// Random ops. They draw from PyTorch's distributions, but with the runtime's generator.
#include <cmath>

#include "layout.hpp"

using namespace opweave;
using namespace opweave::layout;

namespace {

int mantissa_bits(DType dtype) {
  if (is_half(dtype)) return dtype == DType::float16 ? 11 : 8;
  return dtype == DType::float64 ? 53 : 24;
}

DType drawing_dtype(DType dtype) { return dtype == DType::float64 ? dtype : DType::float32; }

Value draw(Op by_shape, Op by_example, const Shape& shape, DType dtype) {
  bool fixed = !shape.empty();
  for (const Size size : shape) fixed &= size.is_static();
  const Value drawn = fixed ? by_shape("shape"_a = shape, "dtype"_a = static_cast<int64_t>(dtype))
                            : by_example(expand(Value(0).to(dtype), shape));
  return drawn.with_type(dtype, shape);
}

// In [0, 1), as float32 or float64.
Value uniform(const Shape& shape, DType dtype) {
  return draw(onnx::RandomUniform, onnx::RandomUniformLike, shape, drawing_dtype(dtype));
}

Value normal(const Shape& shape, DType dtype) {
  return draw(onnx::RandomNormal, onnx::RandomNormalLike, shape, drawing_dtype(dtype));
}

Value unit_uniform(const Shape& shape, DType dtype) {
  const Value drawn = uniform(shape, dtype);
  if (!is_half(dtype)) return drawn;
  // Rounding to the nearest would reach 1.
  const double scale = std::ldexp(1.0, mantissa_bits(dtype));
  return (onnx::Floor(drawn * scale) / scale).to(dtype);
}

// The two parts of a complex sample share its variance.
Value unit_normal(const Shape& shape, DType dtype) {
  if (!is_complex(dtype)) return normal(shape, dtype);
  const auto part = [&] { return normal(shape, real_dtype(dtype)) * std::sqrt(0.5); };
  const Value real = part();
  return make_complex(real, part());
}

Value scaled(Value x, Value scale, Value shift) {
  if (!scale.is(1)) x = x * scale;
  return shift.is(0) ? x : x + shift;
}

Value integers(const Shape& shape, Size low, Size high, DType dtype) {
  const Size span = high - low;
  require(span.lowest() <= (int64_t{1} << 53) + 1, "the range must not exceed 2**53");
  const Value drawn = (uniform(shape, DType::float64) * span).to(DType::int64);
  return scaled(drawn, 1, low).to(dtype);
}

Shape shape_of(const Context& ctx) {
  return ctx.has("size") ? ctx.sizes("size") : ctx.tensor("self").shape();
}

DType dtype_of(const Context& ctx, DType otherwise = DType::float32) {
  return ctx.dtype("dtype", ctx.has("self") ? ctx.tensor("self").dtype() : otherwise);
}

}  // namespace

OPWEAVE_TRANSLATION(rand) {
  const DType dtype = dtype_of(ctx);
  const Value low = ctx.optional("from").value_or(0);
  const Value span = ctx.optional("to").value_or(1) - low;
  const auto part = [&] {
    return scaled(unit_uniform(shape_of(ctx), real_dtype(dtype)), span, low);
  };
  const Value real = part();
  return is_complex(dtype) ? make_complex(real, part()) : real;
}

OPWEAVE_TRANSLATION(normal) {
  const Value mean = ctx.optional("mean").value_or(0);
  const Value deviation = ctx.optional("std").value_or(1);
  ValueList tensors;
  for (const Value each : {mean, deviation}) {
    if (each.is_tensor()) tensors.push_back(each);
  }
  const Shape shape = tensors.empty() ? shape_of(ctx) : broadcast_shape(tensors);
  const DType dtype = tensors.empty() ? dtype_of(ctx) : tensors.front().dtype();
  return scaled(unit_normal(shape, dtype), deviation, mean).to(dtype);
}

OPWEAVE_TRANSLATION(randint) {
  const Value high = ctx.argument("high");
  return integers(shape_of(ctx), ctx.optional("low").value_or(0).to_size(),
                  (high.is_tensor() ? high.item() : high).to_size(), dtype_of(ctx, DType::int64));
}

OPWEAVE_TRANSLATION(random) {
  const DType dtype = dtype_of(ctx);
  const Size low = ctx.optional("from").value_or(0).to_size();
  if (ctx.has("to")) return integers(shape_of(ctx), low, ctx.size("to"), dtype);
  // Without a bound, every integer that the dtype holds exactly may be drawn.
  const int bits = is_floating(dtype)        ? mantissa_bits(dtype)
                   : dtype == DType::boolean ? 1
                                             : bit_width(dtype) - (is_unsigned(dtype) ? 0 : 1);
  require(bits <= 53, "the range must not exceed 2**53");
  return integers(shape_of(ctx), low, (int64_t{1} << bits) + (is_floating(dtype) ? 1 : 0), dtype);
}

OPWEAVE_TRANSLATION(randperm) {
  const Value keys = uniform({ctx.size("n")}, DType::float64);
  return aten::argsort(keys).to(dtype_of(ctx, DType::int64));
}

OPWEAVE_TRANSLATION(bernoulli) {
  const Value x = ctx.tensor("self");
  return (uniform(x.shape(), x.dtype()) < ctx.optional("p").value_or(x)).to(x.dtype());
}

OPWEAVE_TRANSLATION(multinomial) {
  const Value weights = ctx.tensor("self").to(DType::float64);
  const Size count = ctx.size("num_samples");
  if (!ctx.boolean("replacement") || count.is(1)) {
    // A race: each category waits for an exponential time at the rate of its weight.
    const Value times = -onnx::Log(uniform(weights.shape(), DType::float64));
    return aten::topk(weights / times, count)[1];
  }
  const Value bounds = aten::cumsum(weights, -1);
  const Axis last = weights.axis(-1);
  const Value points = uniform(with_size(weights.shape(), last, count), DType::float64) *
                       slice(bounds, last, -1, open_end);
  return aten::searchsorted(bounds, points, "right"_a = true);
}

OPWEAVE_TRANSLATION(exponential) {
  const Value x = ctx.tensor("self");
  // float32 would draw 0, and so give infinity, once in 2**24 samples.
  return (onnx::Log(uniform(x.shape(), DType::float64)) / -ctx.scalar("lambd")).to(x.dtype());
}

OPWEAVE_TRANSLATION(geometric) {
  const Value x = ctx.tensor("self");
  const Value trials =
      onnx::Log(uniform(x.shape(), DType::float64)) / std::log1p(-ctx.floating("p"));
  return onnx::Ceil(trials).to(x.dtype());
}

// The ratio of two normal samples has this distribution.
OPWEAVE_TRANSLATION(cauchy) {
  const Value x = ctx.tensor("self");
  const Value numerator = normal(x.shape(), DType::float64);
  const Value ratio = numerator / normal(x.shape(), DType::float64);
  return scaled(ratio, ctx.scalar("sigma"), ctx.scalar("median")).to(x.dtype());
}
