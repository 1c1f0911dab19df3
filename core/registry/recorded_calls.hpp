// A .pt2 holds no signatures, but what it records of each call can show that a plugin's is stale.
#pragma once

#include "core/graph/program.hpp"
#include "core/registry/registry.hpp"

namespace opweave::core {

/// Throws Error if the names, order or kinds of a call's arguments, or what it writes, contradict
/// the signature that a plugin declares for the op.
void check_recorded_calls(const torch::Program& program, Registry& registry);

}  // namespace opweave::core
