// The types of a node's outputs, with sizes kept symbolic.
#pragma once

#include "core/build/builder.hpp"
#include "core/onnx/schema.hpp"

namespace opweave::core {

/// Throws Declined if the node's inputs cannot go together.
std::vector<Type> infer_types(const OnnxSchema& schema, const Node& node, Builder& builder);

/// The output's contents, if the node only computes with or rearranges sizes.
std::optional<Shape> infer_contents(const Node& node, const Type& output, Builder& builder);

}  // namespace opweave::core
