// Signatures as libtorch prints them, with all that decides how a value lies on its stack.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace opweave::runtime {

struct Type {
  enum class Base : uint8_t {
    tensor,
    /// A `Scalar` or its kin, which the stable C interface cannot pass.
    number,
    integer,
    floating,
    boolean,
    string,
    dtype,
    layout,
    memory_format,
    device,
    /// Only None can be given for it.
    other
  };

  Base base = Base::other;
  /// The base as it was written.
  std::string name;
  /// From the inside out: '?' makes it optional, and '[' a list.
  std::string wrappers;
  /// The N of `int[N]`, or 0.
  size_t length = 0;
  bool is_written = false;

  bool is_optional() const { return wrappers.ends_with('?'); }
  bool is_list() const { return wrappers.ends_with('['); }
  /// Without its outermost wrapper.
  Type inner() const;
  /// With tensors in place of numbers, and without aliases.
  std::string format_with_tensors() const;
};

struct Parameter {
  Type type;
  std::string name;
  std::optional<std::string> default_text;
  bool is_keyword_only = false;
};

struct Signature {
  std::vector<Parameter> parameters;
  std::vector<Parameter> returns;
};

Signature parse_signature(std::string_view text);

/// The trimmed parts of `text`, between those separators that are in no brackets or quotes.
std::vector<std::string> split_outside_brackets(std::string_view text, char separator);

}  // namespace opweave::runtime
