// Finds a program's weights in an archive, and gives them to its inputs.
#pragma once

#include "core/graph/program.hpp"
#include "core/read/json.hpp"
#include "core/read/zip.hpp"

namespace opweave::core {

/// What an archive holds under a weight's name. Nothing of it has been checked.
struct StoredWeight {
  enum class Kind : uint8_t {
    tensor,
    /// A meta or fake tensor.
    no_data,
    /// A tensor subclass or any other object.
    foreign
  };
  Kind kind = Kind::foreign;
  TensorData data = {};
};

using StoredWeights = std::map<std::string, StoredWeight, std::less<>>;

/// Adds the weights that a config of torch 2.9 or later lists. Their entries lie in `folder`.
void read_weight_config(Json config, const ZipEntries& entries, const std::string& folder,
                        StoredWeights& weights);

/// Adds the tensors of a pickled dict, whose storages are the entries in `folder`.
void read_pickled_weights(std::string_view pickle, const ZipEntries& entries,
                          const std::string& folder, StoredWeights& weights);

/// Throws Error unless each weight is there, lies within its storage, and is what the graph
/// expects.
void attach_weights(const StoredWeights& weights, torch::Program& program);

}  // namespace opweave::core
