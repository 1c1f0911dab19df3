// Checks what the types of a model's inputs assume: ranges, and sizes that follow from others.
#pragma once

#include "core/emit/emitter.hpp"
#include "core/session/options.hpp"

namespace opweave::core {

/// `inputs` are the user's, in order, each with its value. Throws Declined.
void check_input_sizes(Emitter& emitter, const std::vector<std::pair<TensorId, Value>>& inputs,
                       const std::vector<AxisName>& names);

}  // namespace opweave::core
