// The node that a row was called for, to be edited and emitted again.
#pragma once

#include "tensors.hpp"

namespace opweave::compat {

class Node {
 public:
  explicit Node(const Context& ctx);

  /// Replaces an input or an attribute, or adds an attribute. None leaves it out.
  Node& set(const char* name, Value value);
  /// Makes an attribute of an input, as older versions have it.
  Node& as_attribute(const char* name, Value value);
  /// Leaves out an attribute that the older version lacks; declines unless it is `implied`.
  Node& drop(const char* name, Value implied);

  /// As opset 26 spells it. Several outputs come as a list.
  Value emit() const { return apply(Op(op_.c_str())); }
  /// As the opset being written spells it.
  Value emit_exact() const { return apply(Op(op_.c_str()).exact()); }

 private:
  Value apply(Op op) const;

  const Context& ctx_;
  std::string op_;
  std::vector<Arg> arguments_;
};

/// As many of a node's outputs as its caller awaits.
Value awaited(const Context& ctx, ValueList outputs);

}  // namespace opweave::compat
