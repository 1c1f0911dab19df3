// A YAML document as a plain tree, with limits on its size and a line for each value.
#pragma once

#include <memory>

#include "core/graph/value.hpp"

namespace opweave::core {

/// Something is wrong on this line of a document.
class YamlError : public std::runtime_error {
 public:
  YamlError(int line, const std::string& message) : std::runtime_error(message), line_(line) {}
  int line() const { return line_; }

 private:
  int line_;
};

/// Its accessors throw YamlError where the value is of another kind.
struct Yaml {
  enum class Kind : uint8_t { null, scalar, sequence, map };
  /// A key and its value.
  using Entry = std::pair<const Yaml&, const Yaml&>;

  Kind kind = Kind::null;
  int line = 0;
  std::string scalar = {};
  bool is_quoted = false;
  std::vector<Yaml> children = {};
  /// Of a map: parallel to `children`.
  std::vector<Yaml> keys = {};

  [[noreturn]] void fail(const std::string& message) const { throw YamlError(line, message); }

  const std::string& text() const;
  int integer() const;
  double number() const;
  bool boolean() const;
  /// A number, a bool, a string, None, or a list of those.
  Value literal() const;
  /// The items of a sequence. Null has none.
  const std::vector<Yaml>& items() const;
  /// The items of a sequence, or a lone scalar.
  std::span<const Yaml> one_or_more() const;
  std::vector<std::string> texts() const { return mapped(one_or_more(), &Yaml::text); }
  /// The entries of a map. Null has none.
  std::vector<Entry> entries() const;
};

/// Resolves aliases and `<<` merges. Throws YamlError for bad syntax, a repeated key, a second
/// document, or past the limits on nesting and on the number of values.
Yaml parse_yaml(std::string text);

}  // namespace opweave::core
