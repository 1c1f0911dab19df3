// Who uses each tensor of a model.
#pragma once

#include "core/graph/model.hpp"

namespace opweave::core {

/// A snapshot of the main graph and all within it. It points at their nodes, which must not move.
class Uses {
 public:
  explicit Uses(const Model& model);

  /// Once for each input of a node that it is.
  std::span<const Node* const> users(TensorId id) const;
  /// Whether it is an input or an output of a graph, and so must stay what it is.
  bool is_on_boundary(TensorId id) const;
  /// Whether one input of one node is all that depends on it.
  bool is_used_once(TensorId id) const { return users(id).size() == 1 && !is_on_boundary(id); }
  /// Its contents, unless it is no constant, or one that the model's user may override.
  const TensorData* constant(TensorId id) const;

 private:
  struct Record {
    std::vector<const Node*> users;
    bool is_input = false;
    bool is_output = false;
  };

  const Record& record(TensorId id) const;

  const Model& model_;
  std::vector<Record> records_;
};

}  // namespace opweave::core
