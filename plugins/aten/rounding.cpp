// Ops on the digits, signs and exponents of floating numbers.
#include "numeric.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// `x * 2^exponent` in two steps, as the power alone may be out of range.
Value scale_by_power_of_two(Value x, Value exponent) {
  const Value half = aten::floor(exponent / 2);
  return x * aten::exp2(half) * aten::exp2(exponent - half);
}

}  // namespace

OPWEAVE_TRANSLATION(round_decimals) {
  const Value x = ctx.tensor("self");
  const int64_t decimals = ctx.integer("decimals");
  if (decimals == 0) return aten::round(x);
  require(is_real_floating(x), "only floating tensors can be rounded to decimals");
  const double scale = std::pow(10.0, static_cast<double>(std::abs(decimals)));
  return decimals > 0 ? onnx::Round(x * scale) / scale : onnx::Round(x / scale) * scale;
}

OPWEAVE_TRANSLATION(copysign) {
  const Value x = ctx.tensor("self");
  return aten::abs(x) * choose(aten::signbit(ctx.tensor("other")), -1, 1, x);
}

OPWEAVE_TRANSLATION(ldexp) {
  const Value x = ctx.tensor("self");
  const Value exponent = ctx.tensor("other");
  if (is_real_floating(x) && !is_real_floating(exponent)) {
    const DType inner = widened(x.dtype());
    const double reach = 2 * std::floor(std::log2(limits(inner).largest) - 0.5);
    const Value bounded = aten::clamp(exponent.to(inner), -reach, reach);
    return scale_by_power_of_two(x.to(inner), bounded).to(x.dtype());
  }
  const DType dtype = floating(result_type({x, exponent}));
  return (x.to(widened(dtype)) * aten::exp2(exponent.to(widened(dtype)))).to(dtype);
}

OPWEAVE_TRANSLATION(frexp) {
  const Value x = ctx.tensor("self");
  const Value size = aten::abs(x);
  const Value ordinary = (size > 0) & (size < infinity);
  // The logarithm is only near the exponent, so the mantissa may need one more doubling.
  const Value guess = aten::where(ordinary, aten::round(aten::log2(size)) + 1, 0);
  const Value mantissa = scale_by_power_of_two(x, -guess);
  const Value low = ordinary & (aten::abs(mantissa) < 0.5);
  return {aten::where(low, mantissa * 2, mantissa), guess.to(DType::int32) - low.to(DType::int32)};
}

OPWEAVE_TRANSLATION(nextafter) {
  const DType dtype = ctx.tensor("self").dtype();
  const FloatLimits range = limits(dtype);
  const Value x = widen(ctx.tensor("self"));
  const Value goal = widen(ctx.tensor("other"));
  const Value up = goal > x;
  // Scaling by this moves a normal number by over half a step, which rounds to a whole one.
  const double factor = 1 - range.epsilon / 2;
  const Value inward = aten::clamp(x * factor, -range.largest, range.largest);
  const Value normal = aten::where(up == (x > 0), x / factor, inward);
  const double least = range.smallest_normal * range.epsilon;
  const Value small = aten::abs(x) < 2 * range.smallest_normal;
  const Value next = aten::where(small, x + choose(up, least, -least, x), normal);
  return aten::where(up | (goal < x), next, aten::maximum(x, goal)).to(dtype);
}
