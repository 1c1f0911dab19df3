// Exponential and trigonometric functions that ONNX has no node for.
#include "numeric.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// Minus the distance, which is zero between equal infinities too.
Value negative_gap(Value a, Value b) { return aten::where(a == b, 0, -aten::abs(a - b)); }

}  // namespace

OPWEAVE_TRANSLATION(log1p) {
  const Value x = ctx.tensor("self");
  const Value sum = x + 1;
  // The sum holds only `kept` of x; the ratio makes up for the rest.
  const Value kept = sum - 1;
  return aten::where(kept == 0, x, aten::log(sum) * aten::where(kept == x, 1, x / kept));
}

OPWEAVE_TRANSLATION(logaddexp) {
  const Value a = ctx.tensor("self");
  const Value b = ctx.tensor("other");
  return aten::maximum(a, b) + aten::log1p(aten::exp(negative_gap(a, b)));
}

OPWEAVE_TRANSLATION(logaddexp2) {
  const Value a = ctx.tensor("self");
  const Value b = ctx.tensor("other");
  return aten::maximum(a, b) + aten::log1p(aten::exp2(negative_gap(a, b))) * std::numbers::log2e;
}

OPWEAVE_TRANSLATION(logit) {
  Value x = ctx.tensor("self");
  if (ctx.has("eps") && ctx.floating("eps") >= 0) {
    const Value low = Value(ctx.floating("eps")).to(x.dtype());
    x = aten::where(x < low, low, aten::minimum(x, 1 - low));
  }
  return aten::log(x / (1 - x));
}

OPWEAVE_TRANSLATION(atan2) {
  const Value y = ctx.tensor("self");
  const Value x = ctx.tensor("other");
  const Value rise = aten::abs(y);
  const Value run = aten::abs(x);
  // Two zeros have the slope 0, and two infinities the slope 1.
  const Value angle = aten::atan(aten::where(rise == run, onnx::Sign(rise), rise / run));
  return aten::copysign(aten::where(aten::signbit(x), pi - angle, angle), y);
}

OPWEAVE_TRANSLATION(hypot) {
  const Value a = aten::abs(ctx.tensor("self"));
  const Value b = aten::abs(ctx.tensor("other"));
  // Squares of the sides themselves could overflow.
  const Value longer = aten::maximum(a, b);
  const Value ratio = aten::where(a == b, 1, aten::minimum(a, b) / longer);
  const Value length = longer * aten::sqrt(ratio * ratio + 1);
  return aten::where((a == infinity) | (b == infinity), infinity, length);
}

OPWEAVE_TRANSLATION(log2) {
  const Value x = ctx.tensor("self");
  const Value estimate = aten::log(x) * std::numbers::log2e;
  // Programs round this to pick a level, so a power of two must give its exponent exactly.
  const Value whole = aten::round(estimate);
  return aten::where(aten::exp2(whole) == x, whole, estimate);
}

OPWEAVE_TRANSLATION(log10) {
  const Value x = ctx.tensor("self");
  const Value estimate = aten::log(x) * std::numbers::log10e;
  const Value whole = aten::round(estimate);
  return aten::where(aten::pow(10, whole) == x, whole, estimate);
}
