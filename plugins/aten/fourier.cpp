// Discrete Fourier transforms. In between, complex numbers are pairs along a last axis, as in ONNX.
#include <bit>

#include "numeric.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// Which side of a transform is real, so that the other holds half of a symmetric spectrum.
enum class Real : uint8_t { neither, input, output };

/// What the result is divided by, numbered as in PyTorch.
enum class Divisor : uint8_t { one, root_of_count, count };

struct Transform {
  Ints axes;
  /// The length of the signal along each axis.
  Shape lengths;
  Real real;
  bool forward;
  Divisor divisor;
};

Value conjugated(Value pairs) { return pairs * Value(Ints{1, -1}).to(pairs.dtype()); }

/// Cut off, or padded with zeros.
Value with_length(Value x, Axis axis, Size length) {
  if (known_less_equal(length, x.size(axis))) return aten::slice(x, axis, 0, length);
  Shape pads(2 * (x.rank() - axis), 0);
  pads.back() = length - x.size(axis);
  return aten::constant_pad_nd(x, pads);
}

/// The whole spectrum of a real signal, from its first half.
Value mirrored(Value half, Axis axis, Size length) {
  const Value bins = positions(length);
  const Value whole = onnx::Gather(half, aten::minimum(bins, length - bins), "axis"_a = axis);
  return aten::where(along(bins > length / 2, axis, half.rank()), conjugated(whole), whole);
}

/// OpenVINO transforms the second axis whichever is asked for, so each signal becomes a row.
Value transform_axis(Value pairs, Axis axis, bool inverse, bool onesided) {
  const Value moved = aten::movedim(pairs, axis, -2);
  const Shape batch = leading(moved, 2);
  const Size length = moved.size(-2);
  const Size bins = onesided ? length / 2 + 1 : length;
  // Its one-sided result also has an axis too many. At other lengths the node is rewritten anyway.
  const bool is_fast = length.is_static() && std::has_single_bit<uint64_t>(length.lowest());
  const bool halves = onesided && !is_fast;
  const Value rows = aten::reshape(moved, {product(batch), length, moved.size(-1)});
  const Value spectra = onnx::DFT(rows, none, Value(1).to(DType::int64),
                                  "inverse"_a = inverse ? 1 : 0, "onesided"_a = halves ? 1 : 0)
                            .with_shape({product(batch), halves ? bins : length, 2});
  const Value kept = aten::narrow(spectra, 1, 0, bins);
  return aten::movedim(aten::reshape(kept, joined(batch, {bins, 2})), -2, axis);
}

Value apply(const Transform& plan, Value given) {
  const Value x = given.to(floating(given.dtype()));
  require(!is_half(x.dtype()), "complex32 is not supported");
  if (plan.axes.empty()) return x.to(complex_dtype(x.dtype()));
  const bool has_pairs = is_complex(x) || plan.real == Real::output;
  Value pairs =
      has_pairs ? aten::view_as_real(x.to(complex_dtype(x.dtype()))) : aten::unsqueeze(x, -1);
  // A one-sided DFT only runs forward; the inverse of a real signal is the conjugate.
  const bool inverse = !plan.forward && plan.real != Real::input;
  const size_t count = plan.axes.size();
  for (size_t step = 0; step < count; ++step) {
    const size_t i = plan.real == Real::input ? count - 1 - step : step;
    const Axis axis = plan.axes[i];
    const Size length = plan.lengths[i];
    const Real real = i + 1 == count ? plan.real : Real::neither;
    pairs = with_length(pairs, axis, real == Real::output ? length / 2 + 1 : length);
    if (real == Real::output) pairs = mirrored(pairs, axis, length);
    pairs = transform_axis(pairs, axis, inverse, real == Real::input);
  }
  if (!plan.forward && !inverse) pairs = conjugated(pairs);

  // An inverse DFT has divided by the count already.
  const double power = (inverse ? 1 : 0) - static_cast<int>(plan.divisor) / 2.0;
  if (power != 0) pairs = pairs * Op("operator::pow")(product(plan.lengths), power);
  return plan.real == Real::output ? aten::select(pairs, -1, 0) : aten::view_as_complex(pairs);
}

Shape sizes_along(Value x, const Ints& axes) {
  Shape sizes;
  for (const Axis axis : axes) sizes.push_back(x.size(axis));
  return sizes;
}

/// One of the functions of torch.fft.
Value named_transform(const Context& ctx, Real real, bool forward) {
  const Value x = ctx.tensor("self");
  Shape asked;
  if (ctx.has("s")) asked = ctx.sizes("s");
  if (ctx.has("n")) asked = {ctx.size("n")};
  const Ints axes = ctx.has("dim")
                        ? ctx.axes("dim", x)
                        : iota(ctx.has("s") ? x.rank() - std::ssize(asked) : 0, x.rank());
  Shape lengths = sizes_along(x, axes);
  if (real == Real::output) lengths.at(lengths.size() - 1) = (lengths.back() - 1) * 2;
  for (size_t i = 0; i < asked.size(); ++i) {
    if (!asked[i].is(-1)) lengths.at(i) = asked[i];
  }
  const std::string norm = ctx.has("norm") ? ctx.string("norm") : "backward";
  const Divisor plain = (norm == "forward") == forward ? Divisor::count : Divisor::one;
  return apply({axes, lengths, real, forward, norm == "ortho" ? Divisor::root_of_count : plain}, x);
}

/// One of the three ops that the others decompose into.
Value core_transform(const Context& ctx, Real real, bool forward) {
  const Value x = ctx.tensor("self");
  const Ints axes = ctx.axes("dim", x);
  Shape lengths = sizes_along(x, axes);
  if (real == Real::output) lengths.at(lengths.size() - 1) = ctx.size("last_dim_size");
  return apply({axes, lengths, real, forward, static_cast<Divisor>(ctx.integer("normalization"))},
               x);
}

Value shift_by_half(const Context& ctx, int direction) {
  const Value x = ctx.tensor("self");
  const Ints axes = ctx.has("dim") ? ctx.axes("dim", x) : iota(0, x.rank());
  Shape shifts = sizes_along(x, axes);
  for (Size& shift : shifts) shift = shift / 2 * direction;
  return axes.empty() || x.rank() == 0 ? x : aten::roll(x, shifts, axes);
}

Value frequencies(const Context& ctx, Value bins) {
  const DType dtype = ctx.dtype("dtype", DType::float32);
  return (bins.to(widened(dtype)) / (ctx.scalar("d") * ctx.size("n"))).to(dtype);
}

}  // namespace

OPWEAVE_TRANSLATION(fft) { return named_transform(ctx, Real::neither, true); }
OPWEAVE_TRANSLATION(ifft) { return named_transform(ctx, Real::neither, false); }
OPWEAVE_TRANSLATION(rfft) { return named_transform(ctx, Real::input, true); }
OPWEAVE_TRANSLATION(ihfft) { return named_transform(ctx, Real::input, false); }
OPWEAVE_TRANSLATION(hfft) { return named_transform(ctx, Real::output, true); }
OPWEAVE_TRANSLATION(irfft) { return named_transform(ctx, Real::output, false); }

OPWEAVE_TRANSLATION(fft_c2c) { return core_transform(ctx, Real::neither, ctx.boolean("forward")); }
OPWEAVE_TRANSLATION(fft_c2r) { return core_transform(ctx, Real::output, false); }
OPWEAVE_TRANSLATION(fft_r2c) {
  return core_transform(ctx, ctx.boolean("onesided") ? Real::input : Real::neither, true);
}

OPWEAVE_TRANSLATION(fftshift) { return shift_by_half(ctx, 1); }
OPWEAVE_TRANSLATION(ifftshift) { return shift_by_half(ctx, -1); }

OPWEAVE_TRANSLATION(fftfreq) {
  const Size count = ctx.size("n");
  const Value bins = positions(count);
  return frequencies(ctx, aten::where(bins < (count + 1) / 2, bins, bins - count));
}

OPWEAVE_TRANSLATION(rfftfreq) { return frequencies(ctx, positions(ctx.size("n") / 2 + 1)); }
