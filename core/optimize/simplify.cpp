#include "core/optimize/simplify.hpp"

#include <algorithm>

namespace opweave::core {

const Node* Emission::first_input_from(std::initializer_list<std::string_view> ops) const {
  const Node* origin = builder.origin(node.inputs[0]);
  const bool fits = origin != nullptr && std::ranges::count(ops, origin->op) > 0;
  return fits && builder.is_visible(origin->inputs[0]) ? origin : nullptr;
}

void simplify(const Emission& emission) {
  if (emission.node.inputs.empty() || emission.node.inputs[0] == no_tensor) return;
  skip_chained_casts(emission);
  skip_chained_transposes(emission);
  skip_chained_reshapes(emission);
  drop_identities(emission);
  use_constant_shapes(emission);
}

}  // namespace opweave::core
