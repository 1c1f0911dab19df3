// Nodes that stop the model where an assumption fails. ONNX has no Assert, so a check is a Reshape
// that cannot be done, which every runtime refuses; some let an index out of range pass.
#pragma once

#include "core/emit/emitter.hpp"

namespace opweave::core {

/// States and checks that the bool `condition` holds. `text` spells it, where its sizes do not.
/// With no `reason`, the model's own types say it already. Gives what to `wait_for`, or `no_tensor`
/// if that is nothing. Throws Declined if it never holds.
TensorId assume(Emitter& emitter, const Value& condition, const std::string& reason,
                std::string text = {});

/// The same tensor, but ready only once the checks have passed.
TensorId wait_for(Emitter& emitter, TensorId tensor, const std::vector<TensorId>& checks);

}  // namespace opweave::core
