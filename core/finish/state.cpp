// Tells a model's state from the caches and the statistics that it also writes.
#include <algorithm>
#include <set>

#include "core/finish/finish.hpp"

namespace opweave::core {
namespace {

// Adds the tensors whose elements the node reads, within its subgraphs too.
void add_data_inputs(const Model& model, const Node& node, std::vector<TensorId>& inputs) {
  if (node.is("Shape") || node.is("Size")) {
    const std::optional<Shape>& shape = model[node.inputs[0]].type.shape;
    const auto is_given = [&](Size size) {
      return model.sizes.only_from(size, Sizes::Origin::input);
    };
    if (shape && std::ranges::all_of(*shape, is_given)) return;
  }
  inputs.insert(inputs.end(), node.inputs.begin(), node.inputs.end());
  for_each_subgraph(node, [&](const Graph& graph) {
    for (const Node& inner : graph.nodes) add_data_inputs(model, inner, inputs);
  });
}

}  // namespace

std::vector<bool> find_state(const Model& model, size_t output_count,
                             const std::vector<Update>& updates) {
  const Graph& graph = model.graph;
  std::set<TensorId> varying;
  for (const TensorId id : graph.inputs) {
    if (!model[id].is_weight) varying.insert(id);
  }
  for (const Update& update : updates) varying.insert(update.before);
  std::map<TensorId, std::vector<TensorId>> sources;
  for (const Node& node : graph.nodes) {
    std::vector<TensorId> inputs;
    add_data_inputs(model, node, inputs);
    const bool varies =
        node.op.starts_with("Random") ||
        std::ranges::any_of(inputs, [&](TensorId id) { return varying.contains(id); });
    if (varies) varying.insert(node.outputs.begin(), node.outputs.end());
    for (const TensorId id : node.outputs) sources[id] = inputs;
    varying.erase(no_tensor);
  }
  for (const Update& update : updates) {
    if (varying.contains(update.after)) sources[update.before] = {update.after};
  }

  std::set<TensorId> reached;
  std::vector pending(graph.outputs.begin(),
                      graph.outputs.begin() + static_cast<ptrdiff_t>(output_count));
  while (!pending.empty()) {
    const TensorId id = pending.back();
    pending.pop_back();
    if (id != no_tensor && reached.insert(id).second)
      std::ranges::copy(sources[id], std::back_inserter(pending));
  }
  return mapped(updates, [&](const Update& update) {
    return reached.contains(update.before) && varying.contains(update.after);
  });
}

}  // namespace opweave::core
