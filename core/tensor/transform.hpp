// Tensors that are computed from others row by row, as they are read.
#pragma once

#include "core/tensor/tensor_data.hpp"

namespace opweave::core {

/// Fills `count` rows of each result from the same rows of each source. A row is one index of the
/// first axis. May run on several threads at once, and twice for a row.
using RowKernel =
    std::function<void(int64_t count, const void* const* sources, void* const* results)>;

/// Gives `results`, of which only dtypes and shapes are set, their contiguous contents. There must
/// be a source, and all must have the same size on their first axis.
std::vector<TensorData> transform_lazily(std::vector<TensorData> sources,
                                         std::vector<TensorData> results, RowKernel kernel);

/// The axis of a size above 1 with the longest stride, along which pieces are read fastest.
size_t outermost_axis(const TensorData& data);

/// A view with one axis moved to another place.
TensorData with_axis_moved(const TensorData& data, size_t from, size_t to);

/// The same elements, lying in row-major order. Its rank is not 0.
TensorData contiguous_lazily(const TensorData& data);

struct Magnitude {
  /// Among the finite elements.
  double largest = 0;
  bool is_finite = true;
};
/// Of a floating tensor, which is read piece by piece.
Magnitude find_magnitude(const TensorData& data);

}  // namespace opweave::core
