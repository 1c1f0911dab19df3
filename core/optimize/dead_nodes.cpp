// Removes the nodes that no output depends on.
#include <algorithm>

#include "core/optimize/passes.hpp"

namespace opweave::core {
namespace {

void sweep(Graph& graph, std::vector<bool>& is_used) {
  const auto use = [&](TensorId id) {
    if (id != no_tensor) is_used[static_cast<size_t>(id)] = true;
  };
  std::ranges::for_each(graph.outputs, use);
  std::vector<Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto is_needed = [&](TensorId id) {
      return id != no_tensor && is_used[static_cast<size_t>(id)];
    };
    if (std::ranges::none_of(node->outputs, is_needed)) continue;
    std::ranges::for_each(node->inputs, use);
    for_each_subgraph(*node, [&](Graph& inner) { sweep(inner, is_used); });
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
}

}  // namespace

void remove_dead_nodes(Model& model) {
  move_superseded_uses(model);
  std::vector<bool> is_used(model.tensors.size());
  sweep(model.graph, is_used);
}

}  // namespace opweave::core
