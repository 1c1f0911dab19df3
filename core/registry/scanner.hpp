// Reads the words and literals that signatures and formulas share.
#pragma once

#include "core/graph/value.hpp"

namespace opweave::core {

/// Skips blanks between tokens. Its failures are Errors that quote the text and the position.
class Scanner {
 public:
  /// `what` is "formula" or "signature".
  Scanner(std::string_view text, const char* what);

  bool at_end() { return rest().empty(); }
  bool sees(std::string_view token) { return rest().starts_with(token); }
  bool accept(std::string_view token);
  void expect(std::string_view token);
  /// Letters, digits and underscores, and any of `also`; empty if there is none here.
  std::string word(std::string_view also = {});
  /// A number or a quoted string, if one stands here.
  std::optional<Value> literal();

  size_t position() const { return position_; }
  void rewind(size_t position) { position_ = position; }
  [[noreturn]] void fail(const std::string& problem) const;

 private:
  /// Skips blanks, and gives what follows.
  std::string_view rest();
  Value quoted();

  std::string_view text_;
  const char* what_;
  size_t position_ = 0;
};

/// The int or float that all of `text` spells.
std::optional<Value> parse_number(std::string_view text);
/// Nothing unless the value is a constant int or float.
std::optional<Value> negated(const Value& value);

}  // namespace opweave::core
