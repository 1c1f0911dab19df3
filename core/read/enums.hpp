// The numbers that torch's serialiser gives its enums, which are not c10's.
#pragma once

#include <opweave/dtype.hpp>

#include "core/read/json.hpp"

namespace opweave::core {

/// Each throws Error for a number that has no meaning here.
DType read_dtype(Json code);
std::string read_layout(Json code);
std::string read_memory_format(Json code);

}  // namespace opweave::core
