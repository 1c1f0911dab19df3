#include "core/mutation/operand.hpp"

namespace opweave::core {

Operands Operand::flattened() const {
  if (!list) return {*this};
  Operands leaves;
  for (const Operand& item : *list) {
    for (Operand& leaf : item.flattened()) leaves.push_back(std::move(leaf));
  }
  return leaves;
}

bool is_identical(const Operand& a, const Operand& b) {
  if (a.object != b.object || a.tensor != b.tensor || a.list != b.list) return false;
  return a.value.kind() == b.value.kind() && a.value.same_as(b.value);
}

const Contents& contents_of(const Operand& operand) {
  if (!operand.object) throw Declined("it needs a list, a tuple or a dict");
  if (!operand.object->contents.problem.empty()) throw Declined(operand.object->contents.problem);
  return operand.object->contents;
}

Values values_within(const Operand& operand) {
  if (!operand.object && !operand.list)
    return {operand.tensor != nullptr ? operand.tensor->view->value : operand.value};
  if (operand.object && operand.object->contents.dynamic != nullptr)
    return {operand.object->contents.dynamic->view->value};
  Values values;
  for (const Operand& item : operand.object ? operand.object->contents.items : *operand.list) {
    std::ranges::copy(values_within(item), std::back_inserter(values));
  }
  return values;
}

}  // namespace opweave::core
