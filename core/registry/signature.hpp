// PyTorch's schema strings: an op's argument names, defaults and aliasing.
#pragma once

#include "core/graph/value.hpp"
#include "core/onnx/schema.hpp"

namespace opweave::core {

struct Parameter {
  enum class Type : uint8_t {
    tensor,
    scalar,
    integer,
    floating,
    boolean,
    string,
    dtype,
    layout,
    memory_format,
    graph,
    any
  };

  std::string name = {};
  Type type = Type::any;
  bool is_list = false;
  /// The N of `int[N]`, or 0.
  size_t length = 0;
  bool is_optional = false;
  bool has_optional_items = false;
  /// The `a` of `Tensor(a)`.
  std::string alias = {};
  bool is_written = false;
  std::optional<Value> default_value = {};
};

struct Signature {
  /// With its overload: "aten::add.Tensor".
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Parameter> returns;
  size_t positional_count = 0;
  /// What it was parsed from.
  std::string text;

  std::optional<size_t> position(std::string_view parameter) const;
  std::vector<std::string> parameter_names() const { return mapped(parameters, &Parameter::name); }
  bool writes() const;
  /// Whether names, order, types, aliases and writes are the same. Defaults may differ.
  bool agrees_with(const Signature& other) const;
};

using NamedValues = std::map<std::string, Value, std::less<>>;

/// An op with all of its arguments, in the signature's order.
struct Call {
  const Signature* signature = nullptr;
  Values arguments = {};
  /// See `opweave_call::result_count`.
  size_t result_count = 0;
  /// Set if the call is put to a row of a pass.
  const NamedValues* options = nullptr;

  /// Null if there is no such parameter or option.
  const Value* argument(std::string_view name) const;
};

/// Throws Error on bad syntax.
Signature parse_signature(std::string_view text);
/// An ONNX op as rows see it: its inputs, then its attributes by keyword.
Signature signature_of(const OnnxSchema& schema);
/// An attribute as an argument. A tensor has no such form, and gives None.
Value value_of(const Attribute::Value& attribute);

/// "aten::add" of "aten::add.Tensor".
std::string_view without_overload(std::string_view op);
/// "aten" of "aten::add.Tensor"; empty if there is none.
std::string_view namespace_of(std::string_view op);

}  // namespace opweave::core
