// Tells a model's state from the caches and the statistics that it also writes.
#pragma once

#include "core/graph/model.hpp"

namespace opweave::core {

/// A tensor that the model writes, as an input of the graph and as an output.
struct Update {
  TensorId before, after;
};

/// For each update, whether it is state: its old value reaches one of the first `output_count`
/// outputs, perhaps through other state, and its new value depends on the data of some input.
std::vector<bool> find_state(const Model& model, size_t output_count,
                             const std::vector<Update>& updates);

}  // namespace opweave::core
