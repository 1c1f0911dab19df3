// Computes ONNX nodes on constants.
#pragma once

#include "core/graph/model.hpp"

namespace opweave::core {

/// The one output of `node`, which is spelled as in opset 26. `inputs` is parallel to the node's,
/// with null for an omitted one; the output's type has been inferred. Gives null for an op, a dtype
/// or a value that it cannot compute exactly as a runtime would.
std::shared_ptr<const TensorData> evaluate(const Node& node,
                                           std::span<const TensorData* const> inputs, DType dtype,
                                           const std::vector<int64_t>& shape);

/// The output of a Transpose, Slice, Expand, Gather of one element, or reshaping op, as a view that
/// has read nothing of the first input. Any opset's spelling will do; `shape` is the output's.
/// Gives nothing for other nodes, and where no strides express the result.
std::optional<TensorData> evaluate_as_view(const Node& node,
                                           std::span<const TensorData* const> inputs,
                                           const std::vector<int64_t>& shape);

/// The output of a node on constants of any size, which is computed piece by piece as it is read.
/// Gives nothing where that cannot be done, or would blow a small tensor up.
std::optional<TensorData> evaluate_lazily(const Node& node,
                                          std::span<const TensorData* const> inputs, DType dtype,
                                          const std::vector<int64_t>& shape);

/// Whether a node only gives its first input another shape.
bool is_reshaping(const Node& node);

}  // namespace opweave::core
