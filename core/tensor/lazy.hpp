// Tensors that are computed from another, piece by piece, as they are read.
#pragma once

#include <optional>

#include "core/tensor/tensor_data.hpp"

namespace opweave::core {

/// Both dtypes must be convertible.
TensorData cast_lazily(const TensorData& data, DType dtype);

/// Multiplies float32 or float64 elements by a factor for each index of `axis`, in float64. Gives
/// nothing for other dtypes, or if the elements have gaps between them or share places.
std::optional<TensorData> scale_lazily(const TensorData& data, size_t axis,
                                       std::vector<double> factors);

/// The uint8 vector that ONNX stores for a tensor of 4-bit or 2-bit elements.
TensorData pack_lazily(const TensorData& data);

}  // namespace opweave::core
