#include "core/optimize/uses.hpp"

namespace opweave::core {

Uses::Uses(const Model& model) : model_(model), records_(model.tensors.size()) {
  for_each_graph(model.graph, [&](const Graph& graph) {
    for (const TensorId id : graph.inputs) records_[static_cast<size_t>(id)].is_input = true;
    for (const TensorId id : graph.outputs) records_[static_cast<size_t>(id)].is_output = true;
    for (const Node& node : graph.nodes) {
      for (const TensorId id : node.inputs) {
        if (id != no_tensor) records_[static_cast<size_t>(id)].users.push_back(&node);
      }
    }
  });
}

const Uses::Record& Uses::record(TensorId id) const {
  static const Record unused;
  const auto index = static_cast<size_t>(id);
  return index < records_.size() ? records_[index] : unused;
}

std::span<const Node* const> Uses::users(TensorId id) const { return record(id).users; }

bool Uses::is_on_boundary(TensorId id) const { return record(id).is_input || record(id).is_output; }

const TensorData* Uses::constant(TensorId id) const {
  return id == no_tensor || record(id).is_input ? nullptr : model_[id].data.get();
}

}  // namespace opweave::core
