// The ONNX ops whose results are views of their first input.
#pragma once

#include "core/graph/model.hpp"

namespace opweave::core {

/// The output of a Transpose, Slice, Expand, Gather of one element, or reshaping op, as a view that
/// has read nothing of the first input. Any opset's spelling will do; `shape` is the output's.
/// Gives nothing for other nodes, and where no strides express the result.
std::optional<TensorData> evaluate_as_view(const Node& node,
                                           std::span<const TensorData* const> inputs,
                                           const std::vector<int64_t>& shape);

/// Whether a node only gives its first input another shape.
bool is_reshaping(const Node& node);

}  // namespace opweave::core
