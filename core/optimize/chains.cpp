// A cast of a cast, or a transpose of a transpose, starts from the first one's input.
#include "core/build/promotion.hpp"
#include "core/optimize/simplify.hpp"

namespace opweave::core {

void skip_chained_casts(const Emission& emission) {
  const Node* inner = emission.node.op == "Cast" ? emission.first_input_from({"Cast"}) : nullptr;
  if (inner == nullptr) return;
  const DType first = emission.builder.type(inner->inputs[0]).dtype;
  const DType middle = emission.builder.type(emission.node.inputs[0]).dtype;
  // An integer wraps into a narrower one, but need not once it has been a float.
  const bool keeps_family = is_floating(first) == is_floating(middle) ||
                            !is_integer(emission.type.dtype) ||
                            holds_exactly(emission.type.dtype, first);
  if (holds_exactly(middle, first) && keeps_family) emission.node.inputs[0] = inner->inputs[0];
}

void skip_chained_transposes(const Emission& emission) {
  Node& node = emission.node;
  const Node* inner = node.op == "Transpose" ? emission.first_input_from({"Transpose"}) : nullptr;
  if (inner == nullptr) return;
  const auto* first = inner->attribute<std::vector<int64_t>>("perm");
  const auto* second = node.attribute<std::vector<int64_t>>("perm");
  if (first == nullptr || second == nullptr || first->size() != second->size()) return;
  std::vector<int64_t> both;
  for (const int64_t axis : *second) both.push_back(first->at(axis));
  node.inputs[0] = inner->inputs[0];
  node.attributes = {{"perm", both}};
}

}  // namespace opweave::core
