// Reads sizes from the text that sympy's `srepr` gives, such as "Add(Symbol('s0'), Integer(1))".
#pragma once

#include <unordered_map>

#include "core/graph/size.hpp"

namespace opweave::core {

/// What a program says of a symbol, apart from its name.
struct SymbolFacts {
  Sizes::Origin origin = Sizes::Origin::data;
  Range range = {};
  std::optional<int64_t> hint = {};
};

using SymbolTable = std::map<std::string, SymbolFacts, std::less<>>;

/// Starts the name of a symbol that stands for an expression.
inline constexpr std::string_view opaque_size_prefix = "derived_";

class SizeParser {
 public:
  explicit SizeParser(Sizes& sizes, SymbolTable symbols = {})
      : sizes_(sizes), symbols_(std::move(symbols)) {}

  /// What `Sizes` cannot express becomes a symbol of its own, the same for the same text. `hint` is
  /// the value in the example. Throws Error for text that is no expression, or is nested too deep.
  Size parse(std::string_view text, std::optional<int64_t> hint = {});

 private:
  class Reading;

  Sizes& sizes_;
  SymbolTable symbols_;
  std::unordered_map<std::string, Size> known_;
  size_t opaque_count_ = 0;
};

}  // namespace opweave::core
