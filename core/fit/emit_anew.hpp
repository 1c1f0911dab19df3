// Emits a finished graph once more, node by node. Passes and fitting need no other way to change
// it.
#pragma once

#include "core/emit/emitter.hpp"

namespace opweave::core {

/// Gives what stands for a node. Its inputs are the new graph's, and its outputs still the old
/// one's.
using NodeEmitter = std::function<Tensors(const Node& node, const Types& types)>;

/// Replaces the model's graph. `on_input` is told the old and the new tensor of each graph's
/// inputs. Throws Declined.
void emit_anew(Emitter& emitter, const NodeEmitter& emit_node,
               const std::function<void(TensorId, TensorId)>& on_input = {});

}  // namespace opweave::core
