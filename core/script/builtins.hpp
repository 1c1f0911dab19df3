// The `prim::` ops that the core runs itself. All of them may throw Declined.
#pragma once

#include "core/script/object.hpp"

namespace opweave::core::script {

struct Builtin {
  Slot (*run)(Interpreter& interpreter, const Slots& arguments);
  size_t fewest_arguments;
  /// Whether it changes its first argument.
  bool changes = false;
};
/// By name, without the namespace.
using Builtins = std::map<std::string_view, Builtin>;

/// Each is for ops whose first argument is of that kind.
const Builtins& list_builtins();
const Builtins& dict_builtins();
const Builtins& other_builtins();

/// A list object, from one, or from the list or the sequence that an op gave. Its tensors may be
/// views of `source`.
Slot copy_list(Interpreter& interpreter, const Slot& list, const Slot& source = {});
/// The items of a tuple, or of a list of known length.
const Slots& static_items(const Slot& slot);
/// Python's `==`, as a bool that may be known only at run time.
Value equals(Interpreter& interpreter, const Slot& a, const Slot& b);
/// Every value in the slot, as last computed.
Values values_within(const Slot& slot);

/// These give a plain list, with a slot for each of the node's results.
Slot run_if(Interpreter& interpreter, const torch::Node& node, const Slots& arguments);
Slot run_loop(Interpreter& interpreter, const torch::Node& node, const Slots& arguments);
void raise(Interpreter& interpreter, const std::string& message);

}  // namespace opweave::core::script
