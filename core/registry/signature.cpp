#include "core/registry/signature.hpp"

#include <algorithm>
#include <utility>

#include "core/registry/scanner.hpp"

namespace opweave::core {
namespace {

constexpr int64_t longest_fixed_list = 64;

Parameter::Type type_named(std::string_view name) {
  using enum Parameter::Type;
  static const std::map<std::string_view, Parameter::Type> types = {
      {"Tensor", tensor},    {"Scalar", scalar},     {"number", scalar},
      {"complex", scalar},   {"int", integer},       {"SymInt", integer},
      {"float", floating},   {"SymFloat", floating}, {"bool", boolean},
      {"SymBool", boolean},  {"str", string},        {"Device", string},
      {"ScalarType", dtype}, {"Layout", layout},     {"MemoryFormat", memory_format},
      {"Graph", graph}};
  const auto found = types.find(name);
  return found == types.end() ? any : found->second;
}

// Reads the inside of `(a)`, `(a!)` or `(a -> *)`, and skips that of `Dict(str, int)`.
void parse_alias(Scanner& scanner, Parameter& parameter) {
  parameter.alias = scanner.word("|");
  for (int depth = 1; depth > 0;) {
    if (scanner.at_end()) scanner.fail("expected ')'");
    parameter.is_written |= scanner.sees("!");
    depth += scanner.sees("(") ? 1 : 0;
    depth -= scanner.sees(")") ? 1 : 0;
    scanner.rewind(scanner.position() + 1);
  }
}

Parameter parse_type(Scanner& scanner) {
  const std::string name = scanner.word(".");
  if (name.empty()) scanner.fail("expected a type");
  Parameter parameter{.type = type_named(name)};
  while (true) {
    if (scanner.accept("(")) {
      parse_alias(scanner, parameter);
    } else if (scanner.accept("?")) {
      parameter.is_optional = true;
    } else if (scanner.accept("[")) {
      if (parameter.is_list) parameter.type = Parameter::Type::any;
      parameter.is_list = true;
      parameter.has_optional_items = std::exchange(parameter.is_optional, false);
      if (const auto length = scanner.literal()) {
        if (!length->is_constant_int() || length->size().value() > longest_fixed_list) {
          scanner.fail("expected a length of at most 64");
        }
        parameter.length = static_cast<size_t>(length->size().value());
      }
      scanner.expect("]");
    } else {
      return parameter;
    }
  }
}

Value parse_scalar_default(Scanner& scanner) {
  const bool is_negative = scanner.accept("-");
  std::optional<Value> value = scanner.literal();
  if (!value) {
    const std::string word = scanner.word(".");
    if (word.empty()) scanner.fail("expected a default value");
    if (word == "None") return {};
    if (word == "True" || word == "False") return Value::boolean(word == "True");
    if (word == "Mean") return Value::integer(1);
    if (word == "long") return DType::int64;
    if (word == "float") return DType::float32;
    if (const auto dtype = dtype_from_name(word.substr(word.rfind('.') + 1))) return *dtype;
    value = parse_number(word).value_or(Value::string(word));
  }
  if (is_negative) value = negated(*value);
  if (!value) scanner.fail("expected a number after '-'");
  return *value;
}

Value parse_default(Scanner& scanner) {
  if (!scanner.accept("[")) return parse_scalar_default(scanner);
  Values items;
  while (!scanner.accept("]")) {
    if (!items.empty()) scanner.expect(",");
    items.push_back(parse_scalar_default(scanner));
  }
  return items;
}

void parse_parameters(Scanner& scanner, Signature& signature) {
  bool by_keyword = false;
  scanner.expect("(");
  for (bool is_first = true; !scanner.accept(")"); is_first = false) {
    if (!is_first && !scanner.accept(",")) scanner.fail("expected ',' or ')'");
    if (scanner.accept("*")) {
      by_keyword = true;
      continue;
    }
    Parameter parameter = parse_type(scanner);
    parameter.name = scanner.word();
    if (parameter.name.empty()) scanner.fail("expected the argument's name");
    if (signature.position(parameter.name)) scanner.fail("two arguments have this name");
    if (scanner.accept("=")) parameter.default_value = parse_default(scanner);
    signature.parameters.push_back(std::move(parameter));
    if (!by_keyword) ++signature.positional_count;
  }
}

void parse_returns(Scanner& scanner, Signature& signature) {
  scanner.expect("->");
  int depth = 0;
  while (scanner.accept("(")) ++depth;
  while (depth == 0 || !scanner.sees(")")) {
    if (!signature.returns.empty()) scanner.expect(",");
    signature.returns.push_back(parse_type(scanner));
    signature.returns.back().name = scanner.word();
    if (depth == 0) break;
  }
  for (; depth > 0; --depth) scanner.expect(")");
}

}  // namespace

Signature parse_signature(std::string_view text) {
  Scanner scanner(text, "signature");
  Signature signature;
  signature.text = text;
  signature.name = scanner.word(":.");
  if (namespace_of(signature.name).empty()) scanner.fail("expected a name like 'acme::swish'");
  if (signature.name.ends_with(".default")) signature.name = without_overload(signature.name);
  parse_parameters(scanner, signature);
  parse_returns(scanner, signature);
  if (!scanner.at_end()) scanner.fail("expected the end");
  return signature;
}

Value value_of(const Attribute::Value& attribute) {
  if (const auto* value = std::get_if<int64_t>(&attribute)) return Value::integer(*value);
  if (const auto* value = std::get_if<float>(&attribute)) return Value::floating(*value);
  if (const auto* value = std::get_if<std::string>(&attribute)) return Value::string(*value);
  if (const auto* all = std::get_if<std::vector<int64_t>>(&attribute))
    return mapped(*all, Value::integer);
  if (const auto* all = std::get_if<std::vector<float>>(&attribute))
    return mapped(*all, Value::floating);
  if (const auto* all = std::get_if<std::vector<std::string>>(&attribute))
    return mapped(*all, Value::string);
  if (const auto* graph = std::get_if<std::shared_ptr<Graph>>(&attribute))
    return Value::subgraph(*graph);
  return {};
}

Signature signature_of(const OnnxSchema& schema) {
  Signature signature;
  signature.name = "onnx::" + schema.op;
  signature.positional_count = schema.inputs.size();
  for (const OnnxSchema::Formal& input : schema.inputs) {
    signature.parameters.push_back(
        {.name = input.name,
         .type = Parameter::Type::tensor,
         .is_list = input.is_variadic,
         .is_optional = input.is_optional,
         .default_value = input.is_optional ? std::optional(Value()) : std::nullopt});
  }
  for (const OnnxSchema::AttributeSpec& spec : schema.attributes) {
    signature.parameters.push_back(
        {.name = spec.name,
         .is_optional = true,
         .default_value = spec.default_value ? value_of(*spec.default_value) : Value()});
  }
  return signature;
}

std::optional<size_t> Signature::position(std::string_view parameter) const {
  const auto found = std::ranges::find(parameters, parameter, &Parameter::name);
  return found == parameters.end() ? std::nullopt
                                   : std::optional<size_t>(found - parameters.begin());
}

bool Signature::writes() const { return std::ranges::any_of(parameters, &Parameter::is_written); }

bool Signature::agrees_with(const Signature& other) const {
  const auto traits = [](const Signature& signature) {
    return [&signature](const Parameter& each) {
      using enum Parameter::Type;
      // TorchScript prints enums as ints. An alias counts by the argument that it starts at.
      const bool is_enum = each.type == dtype || each.type == layout || each.type == memory_format;
      const auto& all = signature.parameters;
      const auto root = std::ranges::find(all, each.alias, &Parameter::alias) - all.begin();
      return std::tuple(is_enum ? integer : each.type, each.is_list, each.is_optional,
                        each.has_optional_items, each.is_written, each.alias.empty() ? -1 : root);
    };
  };
  return parameter_names() == other.parameter_names() &&
         std::ranges::equal(parameters, other.parameters, {}, traits(*this), traits(other)) &&
         std::ranges::equal(returns, other.returns, {}, traits(*this), traits(other));
}

const Value* Call::argument(std::string_view name) const {
  const std::optional<size_t> position = signature->position(name);
  if (position) return &arguments[*position];
  return options != nullptr && options->contains(name) ? &options->find(name)->second : nullptr;
}

std::string_view without_overload(std::string_view op) {
  const size_t colons = op.find("::");
  return op.substr(0, op.find('.', colons == std::string_view::npos ? 0 : colons));
}

std::string_view namespace_of(std::string_view op) {
  const size_t colons = op.find("::");
  return colons == std::string_view::npos ? std::string_view() : op.substr(0, colons);
}

}  // namespace opweave::core
