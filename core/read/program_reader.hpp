// Reads the JSON of an exported program, and its parts. Failures throw Error with the bare cause.
#pragma once

#include "core/graph/program.hpp"
#include "core/read/json.hpp"
#include "core/read/size_parser.hpp"

namespace opweave::core {

/// All but the data of its weights.
torch::Program read_program(Json root);

/// From the number that torch's serialiser gives it, which is not c10's.
DType read_dtype(Json code);

/// The ranges of the symbols, which of them the inputs determine, and the values of those in the
/// example.
SymbolTable read_symbols(Json program);

/// Reads `{"as_int": ...}` or `{"as_expr": ...}`.
Size read_size(Json size, SizeParser& parser);

/// The keys and fields that the model returns its outputs under, or none if the program does not
/// say. Nested ones are joined by `_`; an output that lies only in tuples and lists has no name.
std::vector<std::string> read_output_names(Json graph_module);

/// In the form of `Program::guards`. `positions` has, for each leaf of the call's arguments, its
/// position among the program's inputs.
std::vector<std::string> read_guards(Json root, const std::vector<size_t>& positions);

}  // namespace opweave::core
