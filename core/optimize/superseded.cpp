// Moves the later uses of a tensor to one that a fused node gives as well.
#include <algorithm>
#include <unordered_map>

#include "core/optimize/passes.hpp"

namespace opweave::core {
namespace {

using Successors = std::unordered_map<TensorId, TensorId>;

void move_uses(Model& model, Graph& graph, Successors successors) {
  const auto latest = [&](TensorId id) {
    const auto found = successors.find(id);
    return found == successors.end() ? id : found->second;
  };
  for (Node& node : graph.nodes) {
    if (node.domain == supersession_domain && node.op == supersession_op) {
      successors.emplace(node.inputs[0], node.inputs[1]);
      continue;
    }
    std::ranges::transform(node.inputs, node.inputs.begin(), latest);
    for (Attribute& attribute : node.attributes) {
      auto* inner = std::get_if<std::shared_ptr<Graph>>(&attribute.value);
      if (inner == nullptr) continue;
      // An earlier node may have the same subgraph.
      if (!successors.empty()) *inner = std::make_shared<Graph>(**inner);
      move_uses(model, **inner, successors);
    }
  }
  // An output is a tensor of its own, which a node of its graph computes.
  for (TensorId& id : graph.outputs) {
    const TensorId successor = latest(id);
    const auto computes = [&](const Node& node) {
      return std::ranges::count(node.outputs, successor) > 0;
    };
    if (std::ranges::count(graph.outputs, successor) > 0 ||
        std::ranges::none_of(graph.nodes, computes)) {
      continue;
    }
    std::swap(model[id].name, model[successor].name);
    model[successor].type = model[id].type;
    id = successor;
  }
}

}  // namespace

void move_superseded_uses(Model& model) { move_uses(model, model.graph, {}); }

}  // namespace opweave::core
