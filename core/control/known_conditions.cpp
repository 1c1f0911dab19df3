#include "core/control/known_conditions.hpp"

namespace opweave::core {

std::optional<Size> margin_of(Sizes& sizes, Size condition) {
  const Sizes::Atom* negated = sizes.negated_atom(condition);
  const Sizes::Atom* order = negated != nullptr ? negated : sizes.lone_atom(condition);
  if (order == nullptr || order->operation != Sizes::Operation::less) return std::nullopt;
  const Size gap = sizes.subtract(order->right, order->left);
  return negated != nullptr ? sizes.subtract(0, gap) : sizes.subtract(gap, 1);
}

std::optional<bool> decide(Sizes& sizes, const KnownConditions& known, const Value& condition) {
  if (condition.is_constant_number()) return condition.size() != 0;
  for (const auto& [fact, is_true] : known) {
    if (fact.same_as(condition)) return is_true;
    if (fact.tensor() != no_tensor || condition.tensor() != no_tensor) continue;
    const Size holds = is_true ? fact.size() : sizes.negate(fact.size());
    const std::optional<Size> given = margin_of(sizes, holds);
    for (const bool answer : {true, false}) {
      const Size claim = answer ? condition.size() : sizes.negate(condition.size());
      const std::optional<Size> needed = margin_of(sizes, claim);
      if (claim == holds || (given && needed && sizes.known_less_equal(*given, *needed)))
        return answer;
    }
  }
  return std::nullopt;
}

}  // namespace opweave::core
