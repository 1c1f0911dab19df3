// The model's inputs and outputs.
#pragma once

#include "core/interpret/interpreter.hpp"

namespace opweave::core {

/// The position that `given`, a name or a number, has among `names`. Throws Error if it has none.
size_t find_position(const std::string& given, const std::vector<std::string>& names,
                     const char* what);

/// The names of the model's inputs, with the options applied.
std::vector<std::string> user_input_names(const torch::Program& program, const Options& options);
/// Names the dynamic axes, and binds each of the inputs' symbols to itself or to its fixed size.
void settle_axes(Interpreter& interpreter);

/// Lowers the whole program into the model's graph. `state` holds the positions, among the
/// program's inputs, of the weights that become inputs. Gives the positions of those that should.
std::set<size_t> lower_program(Interpreter& interpreter, const std::set<size_t>& state);

}  // namespace opweave::core
