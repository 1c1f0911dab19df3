// Formulas: one Python expression, as a tree.
#pragma once

#include "core/graph/value.hpp"

namespace opweave::core {

struct Formula {
  enum class Kind : uint8_t {
    literal,
    /// An argument or a pattern's variable, or else a named constant; see `named_constant`.
    name,
    list,
    /// Of an op, by its full name; or of an operator, by its sign.
    call,
    /// `operands[0][operands[1]]`
    index,
    /// `operands[0].text`
    attribute
  };

  Kind kind = Kind::literal;
  std::string text = {};
  Value literal = {};
  std::vector<Formula> operands = {};
  /// Of a call: for each operand its keyword, or nothing.
  std::vector<std::string> keywords = {};

  /// Calls `visit` on this and all within it.
  void walk(const std::function<void(const Formula&)>& visit) const;
};

/// Throws Error on bad syntax, and past a depth of 200.
Formula parse_formula(std::string_view text);

/// The value of `True`, `None`, `pi`, `float32` and the like.
std::optional<Value> named_constant(std::string_view name);

}  // namespace opweave::core
