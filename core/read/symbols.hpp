// Gathers what a program's JSON says of its symbols.
#pragma once

#include "core/read/json.hpp"
#include "core/read/size_parser.hpp"

namespace opweave::core {

/// Their ranges, which of them the inputs determine, and the values of those in the example.
SymbolTable read_symbols(Json program);

/// Reads `{"as_int": ...}` or `{"as_expr": ...}`.
Size read_size(Json size, SizeParser& parser);

}  // namespace opweave::core
