// Names a program's outputs after the keys and fields that the model returns them under.
#pragma once

#include "core/read/json.hpp"

namespace opweave::core {

/// One for each user output, or none if the program does not say. Nested keys and positions are
/// joined by `_`; an output that lies only in tuples and lists has an empty name.
std::vector<std::string> read_output_names(Json graph_module);
/// The same for each leaf of the arguments, starting with the argument's name.
std::vector<std::string> read_input_names(Json graph_module);

}  // namespace opweave::core
