// What PyTorch assumed of a program's inputs, as checks.
#pragma once

#include "core/interpret/interpreter.hpp"

namespace opweave::core {

/// Checks the ranges of the inputs' sizes, and the sizes that inputs share. `inputs` has the value
/// of each of the program's inputs that is the user's, and else None.
void check_input_sizes(Interpreter& interpreter, const Values& inputs);
/// Checks the program's guards, and its assertions on sizes, which are guards that were deferred.
void check_guards(Interpreter& interpreter, const Values& inputs);

}  // namespace opweave::core
