// Putting ONNX nodes into the graph, fitted to the opset and the target.
#pragma once

#include "core/lower/lowering.hpp"

namespace opweave::core {

/// `node.outputs` says only how many there are. Throws Declined, having perhaps emitted other
/// nodes.
std::vector<TensorId> emit(Lowering& lowering, Node node, Spelling spelling = Spelling::newest);
/// A standard node of one output.
TensorId emit(Lowering& lowering, const char* op, std::vector<TensorId> inputs,
              std::vector<Attribute> attributes = {});

/// Ends the innermost graph. Each output becomes a tensor of its own that a node there computes.
Graph end_graph(Lowering& lowering, const Values& outputs);

}  // namespace opweave::core
