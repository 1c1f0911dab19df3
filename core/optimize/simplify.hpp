// Simplifications made as each node is emitted. They see only the spelling of opset 26, and what
// they leave is then fitted to the opset and the target like any other node.
#pragma once

#include "core/build/builder.hpp"

namespace opweave::core {

/// A node of one output that is about to be emitted.
struct Emission {
  Node& node;
  const Type& type;
  Builder& builder;
};

/// Rewrites the node into a simpler one with the same result: at best an Identity.
void simplify(const Emission& emission);

/// The node's result, if its inputs are constants and neither they nor it are large.
std::optional<TensorId> fold_constants(const Emission& emission);

/// Equal for nodes that compute the same; nothing for a node whose every run differs.
std::optional<std::string> subexpression_key(const Node& node);

}  // namespace opweave::core
