// The weights of torch 2.6 to 2.8, which are a dict of tensors that `torch.save` wrote.
#pragma once

#include "core/read/weights.hpp"

namespace opweave::core {

/// Adds the tensors of a pickled dict, whose storages are the entries in `folder`.
void read_pickled_weights(std::string_view pickle, const ZipEntries& entries,
                          const std::string& folder, StoredWeights& weights);

}  // namespace opweave::core
