// Interprets what only TorchScript has: mutable containers, and control flow whose blocks write.
#pragma once

#include "core/interpret/interpreter.hpp"

namespace opweave::core::script {

/// Runs a `prim::` node, or an op that is given a container; gives nothing for any other node.
std::optional<Slot> run_node(Interpreter& interpreter, const torch::Node& node,
                             const Operation& operation);

}  // namespace opweave::core::script
