// Drives a session with a recorded program, node by node.
#pragma once

#include "core/session/session.hpp"

namespace opweave::core {

/// The session must be new.
Draft replay(const torch::Program& program, const Options& options, Session& session);

}  // namespace opweave::core
