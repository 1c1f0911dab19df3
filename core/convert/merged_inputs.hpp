// Given one tensor as the example for two inputs, PyTorch makes every op read the last of them.
#pragma once

#include "core/diagnostics/report.hpp"
#include "core/graph/program.hpp"

namespace opweave::core {

/// Warns of each input that the program never mentions, while it reads a later one of the same
/// type.
void warn_of_merged_inputs(const torch::Program& program, Report& report);

}  // namespace opweave::core
