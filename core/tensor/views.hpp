// Other ways to look at the same blob. None reads it.
#pragma once

#include <optional>

#include "core/tensor/tensor_data.hpp"

namespace opweave::core {

/// Axis `i` of the result is axis `order[i]` of `data`.
TensorData permuted(const TensorData& data, std::span<const int64_t> order);

/// `count` elements along `axis`, which must lie within it. `step` may be negative.
TensorData sliced(TensorData data, size_t axis, int64_t start, int64_t count, int64_t step = 1);

/// Repeated to `shape`, which it must broadcast to.
TensorData broadcast(const TensorData& data, const std::vector<int64_t>& shape);

/// The same elements in the same order; nothing if no strides can express that.
std::optional<TensorData> reshaped(const TensorData& data, const std::vector<int64_t>& shape);

}  // namespace opweave::core
