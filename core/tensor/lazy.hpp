// Tensors that are made of another without reading it: views of its blob, and those that are
// computed piece by piece as they are read.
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

/// Both dtypes must be convertible.
TensorData cast_lazily(const TensorData& data, DType dtype);

/// Multiplies float32 or float64 elements by a factor for each index of `axis`, in float64. Gives
/// nothing for other dtypes, or if the elements have gaps between them or share places.
std::optional<TensorData> scale_lazily(const TensorData& data, size_t axis,
                                       std::vector<double> factors);

/// The bytes that ONNX stores, in row-major order, for a tensor of 4-bit or 2-bit elements.
TensorData pack_lazily(const TensorData& data);

}  // namespace opweave::core
