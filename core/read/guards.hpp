// The conditions on the inputs under which a program was captured.
#pragma once

#include "core/graph/program.hpp"
#include "core/read/json.hpp"

namespace opweave::core {

/// In the form of `Program::guards`. `positions` has, for each leaf of the call's arguments, its
/// position among the program's inputs.
std::vector<std::string> read_guards(Json root, const std::vector<size_t>& positions);

}  // namespace opweave::core
