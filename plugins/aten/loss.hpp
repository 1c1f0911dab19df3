// The `reduction` argument that all losses have.
#pragma once

#include "numeric.hpp"

namespace opweave::numeric {

/// Numbered as in PyTorch.
enum class LossReduction : uint8_t { none, mean, sum };

inline LossReduction loss_reduction(const Context& ctx) {
  return static_cast<LossReduction>(ctx.integer("reduction"));
}

/// A mean divides by `total_weight`, or without one by the number of losses.
inline Value reduce_losses(const Context& ctx, Value losses, Value total_weight = none) {
  const LossReduction reduction = loss_reduction(ctx);
  if (reduction == LossReduction::none) return losses;
  if (reduction == LossReduction::sum) return aten::sum(losses);
  return total_weight.is_none() ? aten::mean(losses) : aten::sum(losses) / total_weight;
}

}  // namespace opweave::numeric
