// Moves a rearrangement into the one arm of an If that needs it, so that it runs only then.
#include <algorithm>
#include <unordered_map>

#include "core/optimize/passes.hpp"

namespace opweave::core {
namespace {

void sink(Graph& graph) {
  // For each tensor, the arm that has all of its uses so far, or else this graph.
  std::unordered_map<TensorId, Graph*> places;
  const auto note_uses = [&](const std::vector<TensorId>& used, Graph& place) {
    for (const TensorId id : used) {
      Graph*& known = places.try_emplace(id, &place).first->second;
      if (known != &place) known = &graph;
    }
  };
  note_uses(graph.outputs, graph);
  std::vector<Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    for_each_subgraph(*node, [&](Graph& arm) {
      Graph& place = node->is("If") ? arm : graph;
      for_each_graph(arm, [&](const Graph& inner) {
        note_uses(inner.outputs, graph);
        for (const Node& each : inner.nodes) note_uses(each.inputs, place);
      });
    });
    // A check has a name, and must run.
    const bool may_move = (node->is("Transpose") || node->is("Reshape")) && node->name.empty();
    Graph* const found = may_move ? places[node->outputs[0]] : nullptr;
    Graph& place = found != nullptr ? *found : graph;
    note_uses(node->inputs, place);
    std::vector<Node>& nodes = &place == &graph ? kept : place.nodes;
    nodes.insert(&place == &graph ? nodes.end() : nodes.begin(), std::move(*node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
}

}  // namespace

void sink_into_arms(Model& model) { for_each_graph(model.graph, sink); }

}  // namespace opweave::core
