// Dynamic quantisation: a scale and a zero point from the range of the data.
#include <cfloat>
#include <opweave/plugin.hpp>

using namespace opweave;

namespace {

/// The range of the input, widened to hold zero.
struct Extent {
  Extent(const Context& ctx, bool per_token) {
    const Value x = per_token ? ctx.tensor("input") : aten::flatten(ctx.tensor("input"));
    least = aten::clamp_max(aten::amin(x, Ints{-1}, true), 0);
    greatest = aten::clamp_min(aten::amax(x, Ints{-1}, true), 0);
  }
  Value magnitude() const { return aten::maximum(-least, greatest); }

  Value least, greatest;
};

Result parameters(Value scale, Value zero_point) {
  return {scale.to(DType::float64), zero_point.to(DType::int64)};
}

Value at_least_eps(const Context& ctx, Value scale) {
  return aten::clamp_min(scale.to(DType::float32), ctx.scalar("eps"));
}

}  // namespace

OPWEAVE_TRANSLATION(choose_affine) {
  const Extent extent(ctx, false);
  const Value lowest = ctx.scalar("quant_min");
  const Value highest = ctx.scalar("quant_max");
  const Value scale = at_least_eps(ctx, (extent.greatest - extent.least) / (highest - lowest));
  return parameters(scale,
                    aten::clamp(lowest - aten::round(extent.least / scale), lowest, highest));
}

OPWEAVE_TRANSLATION(choose_symmetric) {
  const Value half_range = (ctx.scalar("quant_max") - ctx.scalar("quant_min")) / 2;
  const int middle = ctx.argument("dtype").dtype() == DType::uint8 ? 128 : 0;
  return parameters(at_least_eps(ctx, Extent(ctx, false).magnitude() / half_range), Ints{middle});
}

OPWEAVE_TRANSLATION(choose_symmetric_per_token) {
  Value magnitude = Extent(ctx, true).magnitude();
  if (magnitude.dtype() == DType::float16) magnitude = magnitude.to(DType::float32);
  return parameters(aten::clamp_min(magnitude, 1e-5) / 127, aten::zeros_like(magnitude));
}

OPWEAVE_TRANSLATION(choose_affine_per_token) {
  const Extent extent(ctx, true);
  const Value scale = aten::clamp_min((extent.greatest - extent.least) / 255, FLT_EPSILON);
  const Value low = extent.least / scale;
  const Value high = extent.greatest / scale;
  // The zero point is measured from whichever end gives the smaller error.
  const Value zero_point = aten::where((low - 128) + (high + 127) > 0, -128 - low, 127 - high);
  return parameters(scale, aten::round(aten::clamp(zero_point, -128, 127)));
}
