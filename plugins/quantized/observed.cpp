// The fused op of quantisation-aware training, which derives its parameters from an observed range.
#include "switches.hpp"

using namespace opweave;

namespace {

/// The scale and the zero point.
std::pair<Value, Value> derive_parameters(const Context& ctx) {
  const int64_t lowest = ctx.integer("quant_min");
  const int64_t highest = ctx.integer("quant_max");
  const int64_t steps = highest - lowest;
  const Value least = aten::clamp_max(ctx.tensor("running_min"), 0).to(DType::float64);
  const Value greatest = aten::clamp_min(ctx.tensor("running_max"), 0).to(DType::float64);
  // Only a range on both sides of zero is made symmetric.
  const Value centred = (least < 0) & (greatest > 0) & ctx.boolean("symmetric_quant");
  const int64_t half = steps / 2;
  const Value centred_span = aten::maximum(-least / (half + 1), greatest / half) * (2 * half + 1);
  const Value scale = aten::where(centred, centred_span, greatest - least) / steps;
  const Value usable = aten::where(scale == 0, 0.1, scale);
  const Value zero_point =
      aten::where(centred, static_cast<double>(lowest + highest) / 2, lowest - least / usable);
  constexpr float smallest_scale = 6.1e-5F;
  return {aten::clamp_min(usable, smallest_scale).to(DType::float32),
          aten::round(aten::clamp(zero_point, lowest, highest)).to(DType::int32)};
}

}  // namespace

OPWEAVE_TRANSLATION(observed_fake_quantize) {
  require(!switched_on(ctx, "observer_on"),
          "the observer is still on; apply torch.ao.quantization.disable_observer to the model");
  Value x = ctx.tensor("self");
  Value scale = ctx.tensor("scale");
  Value zero_point = ctx.tensor("zero_point");
  if (switched_on(ctx, "fake_quant_on")) {
    const auto derived = derive_parameters(ctx);
    scale = aten::reshape(derived.first, scale.shape());
    zero_point = aten::reshape(derived.second, zero_point.shape());
    const Value lowest = ctx.scalar("quant_min");
    const Value highest = ctx.scalar("quant_max");
    x = ctx.boolean("per_row_fake_quant")
            ? Op("aten::fake_quantize_per_channel_affine")(x, scale, zero_point,
                                                           ctx.scalar("ch_axis"), lowest, highest)
            : Op("aten::fake_quantize_per_tensor_affine.tensor_qparams")(x, scale, zero_point,
                                                                         lowest, highest);
  }
  ValueList results{x, ctx.tensor("running_min"), ctx.tensor("running_max"), scale, zero_point};
  // The helpers also return a mask, for the backward pass.
  if (ctx.name().starts_with("_")) results.insert(results.begin() + 1, none);
  return results;
}
