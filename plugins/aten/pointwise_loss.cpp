// Losses that compare each element, or each embedding, with its target.
#include "loss.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

Value residual(const Context& ctx) { return ctx.tensor("self") - ctx.tensor("target"); }
Value weighted(const Context& ctx, Value losses) {
  return losses * ctx.optional("weight").value_or(1);
}

}  // namespace

OPWEAVE_TRANSLATION(l1_loss) { return reduce_losses(ctx, aten::abs(residual(ctx))); }
OPWEAVE_TRANSLATION(mse_loss) { return reduce_losses(ctx, residual(ctx) * residual(ctx)); }

OPWEAVE_TRANSLATION(smooth_l1_loss) {
  const Value error = aten::abs(residual(ctx));
  const Value beta = ctx.scalar("beta");
  return reduce_losses(ctx,
                       aten::where(error < beta, error * error * 0.5 / beta, error - beta / 2));
}

OPWEAVE_TRANSLATION(huber_loss) {
  const Value error = aten::abs(residual(ctx));
  const Value delta = ctx.scalar("delta");
  return reduce_losses(
      ctx, aten::where(error < delta, error * error * 0.5, (error - delta / 2) * delta));
}

OPWEAVE_TRANSLATION(binary_cross_entropy) {
  const Value p = ctx.tensor("self");
  const Value target = ctx.tensor("target");
  const Value losses = (target - 1) * aten::clamp_min(aten::log1p(-p), -100) -
                       target * aten::clamp_min(aten::log(p), -100);
  return reduce_losses(ctx, weighted(ctx, losses));
}

OPWEAVE_TRANSLATION(binary_cross_entropy_with_logits) {
  const Value x = ctx.tensor("self");
  const Value target = ctx.tensor("target");
  Value surprise = aten::softplus(-x);
  if (ctx.has("pos_weight")) surprise = surprise * ((ctx.tensor("pos_weight") - 1) * target + 1);
  return reduce_losses(ctx, weighted(ctx, (1 - target) * x + surprise).to(target.dtype()));
}

OPWEAVE_TRANSLATION(kl_div) {
  const Value x = ctx.tensor("self");
  const Value target = ctx.tensor("target");
  return reduce_losses(ctx, ctx.boolean("log_target") ? aten::exp(target) * (target - x)
                                                      : aten::xlogy(target, target) - target * x);
}

OPWEAVE_TRANSLATION(poisson_nll_loss) {
  const Value x = ctx.tensor("input");
  const Value target = ctx.tensor("target");
  Value losses = ctx.boolean("log_input") ? aten::exp(x) - target * x
                                          : x - target * aten::log(x + ctx.scalar("eps"));
  if (ctx.boolean("full")) {
    const Value stirling = target * aten::log(target) - target + aten::log(target * (2 * pi)) / 2;
    losses = losses + aten::where(target <= 1, 0, stirling);
  }
  return reduce_losses(ctx, losses);
}

OPWEAVE_TRANSLATION(soft_margin_loss) {
  const DType dtype = ctx.tensor("self").dtype();
  Value odds = aten::exp(-widen(ctx.tensor("self") * ctx.tensor("target")));
  // PyTorch holds the exponential in float16, where it soon overflows.
  if (dtype == DType::float16) odds = aten::where(odds > limits(dtype).largest, infinity, odds);
  return reduce_losses(ctx, aten::log1p(odds)).to(dtype);
}

OPWEAVE_TRANSLATION(hinge_embedding_loss) {
  const Value x = ctx.tensor("self");
  const Value target = ctx.tensor("target");
  const Value apart = aten::where(target != 1, aten::relu(ctx.scalar("margin") - x), 0);
  return reduce_losses(ctx, apart + aten::where(target != -1, x, 0));
}

OPWEAVE_TRANSLATION(margin_ranking_loss) {
  const Value lead = (ctx.tensor("input1") - ctx.tensor("input2")) * ctx.tensor("target");
  return reduce_losses(ctx, aten::relu(ctx.scalar("margin") - lead));
}

OPWEAVE_TRANSLATION(cosine_embedding_loss) {
  const Value a = ctx.tensor("input1");
  const Value b = ctx.tensor("input2");
  const Value target = ctx.tensor("target");
  const auto dot = [](Value x, Value y) { return aten::sum(x * y, {-1}); };
  const Value cosine = dot(a, b) / aten::sqrt((dot(a, a) + 1e-12) * (dot(b, b) + 1e-12));
  const Value apart = aten::where(target == -1, aten::relu(cosine - ctx.scalar("margin")), 0);
  return reduce_losses(ctx, aten::where(target == 1, 1 - cosine, apart));
}

OPWEAVE_TRANSLATION(triplet_margin_loss) {
  const auto distance = [&](const char* from, const char* to) {
    return aten::pairwise_distance(ctx.tensor(from), ctx.tensor(to), ctx.scalar("p"),
                                   ctx.scalar("eps"));
  };
  Value far = distance("anchor", "negative");
  if (ctx.boolean("swap")) far = aten::minimum(far, distance("positive", "negative"));
  return reduce_losses(ctx,
                       aten::relu(ctx.scalar("margin") + distance("anchor", "positive") - far));
}
