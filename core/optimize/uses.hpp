// Who uses each tensor of a model.
#pragma once

#include "core/graph/model.hpp"

namespace opweave::core {

/// A snapshot of the main graph and all within it. It points at their nodes, which must not move.
class Uses {
 public:
  explicit Uses(const Model& model) : model_(model), records_(model.tensors.size()) {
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

  /// Once for each input of a node that it is.
  std::span<const Node* const> users(TensorId id) const { return record(id).users; }
  /// Whether it is an input or an output of a graph, and so must stay what it is.
  bool is_on_boundary(TensorId id) const { return record(id).is_input || record(id).is_output; }
  /// Whether one input of one node is all that depends on it.
  bool is_used_once(TensorId id) const { return users(id).size() == 1 && !is_on_boundary(id); }
  /// Its contents, unless it is no constant, or one that the model's user may override.
  const TensorData* constant(TensorId id) const {
    return id == no_tensor || record(id).is_input ? nullptr : model_[id].data.get();
  }

 private:
  struct Record {
    std::vector<const Node*> users;
    bool is_input = false;
    bool is_output = false;
  };

  const Record& record(TensorId id) const { return records_[static_cast<size_t>(id)]; }

  const Model& model_;
  std::vector<Record> records_;
};

}  // namespace opweave::core
