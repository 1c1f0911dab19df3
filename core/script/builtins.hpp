// The `prim::` ops that the core runs itself. All of them may throw Declined.
#pragma once

#include "core/session/session.hpp"

namespace opweave::core::script {

struct Builtin {
  std::function<Operand(Session& session, const Operands& arguments)> run;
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
Operand copy_list(Session& session, const Operand& list, const Operand& source = {});
/// Empties the list or the dict that is its first argument.
Operand clear(Session& session, const Operands& in);
/// The items of a tuple, or of a list of known length.
const Operands& static_items(const Operand& operand);
/// Python's `==`, as a bool that may be known only at run time.
Value equals(Session& session, const Operand& a, const Operand& b);

}  // namespace opweave::core::script
