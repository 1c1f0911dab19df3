// The names and the fixed sizes that options give to a program's dynamic axes.
#pragma once

#include "core/replay/recorded.hpp"
#include "core/session/session.hpp"

namespace opweave::core {

/// Names the axes, and binds each of the inputs' symbols to itself or to its fixed size.
void settle_axes(const torch::Program& program, const Options& options, Session& session,
                 Recorded& recorded);

}  // namespace opweave::core
