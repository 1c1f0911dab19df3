// Nodes on constants become constants. Weights keep their names, so they are left to later passes.
#include "core/evaluate/evaluate.hpp"
#include "core/optimize/simplify.hpp"

namespace opweave::core {
namespace {

// A result may be this large even if its inputs are smaller.
constexpr double small_count = 4096;
constexpr double largest_count = 1 << 20;

}  // namespace

std::optional<TensorId> fold_constants(const Emission& emission) {
  Builder& builder = emission.builder;
  const auto shape = emission.type.static_shape();
  if (!shape || emission.type.is_sequence) return std::nullopt;
  std::vector<const TensorData*> inputs;
  double read = 0;
  for (const TensorId id : emission.node.inputs) {
    inputs.push_back(id == no_tensor ? nullptr : builder.constant(id));
    if (id == no_tensor) continue;
    if (inputs.back() == nullptr || builder.model()[id].is_weight) return std::nullopt;
    read += static_cast<double>(inputs.back()->element_count());
  }
  double made = 1;
  for (const int64_t size : *shape) made *= static_cast<double>(size);
  if (read > largest_count || made > std::max(small_count, read)) return std::nullopt;
  auto result = evaluate(emission.node, inputs, emission.type.dtype, *shape);
  return result ? std::optional(builder.add_constant(std::move(result))) : std::nullopt;
}

}  // namespace opweave::core
