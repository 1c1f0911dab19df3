// Reads the JSON of an exported program.
#pragma once

#include "core/graph/program.hpp"
#include "core/read/json.hpp"

namespace opweave::core {

/// All but the data of its weights. Throws Error with the bare cause.
torch::Program read_program(Json root);

}  // namespace opweave::core
