#include "runtime/signature.hpp"

#include <map>

namespace opweave::runtime {
namespace {

Type::Base base_named(const std::string& name) {
  using enum Type::Base;
  static const std::map<std::string, Type::Base> bases = {
      {"Tensor", tensor},    {"Scalar", number},
      {"complex", number},   {"SymBool", number},
      {"SymFloat", number},  {"int", integer},
      {"SymInt", integer},   {"float", floating},
      {"bool", boolean},     {"str", string},
      {"ScalarType", dtype}, {"Layout", layout},
      {"Device", device},    {"MemoryFormat", memory_format}};
  const auto found = bases.find(name);
  return found == bases.end() ? other : found->second;
}

Type parse_type(const std::string& text) {
  Type type;
  type.name = text.substr(0, text.find_first_of("(?["));
  type.base = base_named(type.name);
  int depth = 0;
  for (size_t i = type.name.size(); i < text.size(); ++i) {
    depth += (text[i] == '(' ? 1 : 0) - (text[i] == ')' ? 1 : 0);
    type.is_written |= text[i] == '!';
    if (depth == 0 && (text[i] == '?' || text[i] == '[')) type.wrappers += text[i];
    if (depth == 0 && text[i] == '[' && text[i + 1] != ']')
      type.length = std::stoul(text.substr(i + 1));
  }
  return type;
}

std::vector<Parameter> parse_parameters(std::string_view text) {
  if (text.starts_with('(')) text = text.substr(1, text.size() - 2);
  std::vector<Parameter> parameters;
  bool is_keyword_only = false;
  for (const std::string& part : split_outside_brackets(text, ',')) {
    is_keyword_only |= part == "*";
    if (part == "*") continue;
    const std::vector<std::string> sides = split_outside_brackets(part, '=');
    const std::vector<std::string> words = split_outside_brackets(sides.at(0), ' ');
    parameters.push_back({parse_type(words.at(0)), words.size() > 1 ? words[1] : "",
                          sides.size() > 1 ? std::optional(sides[1]) : std::nullopt,
                          is_keyword_only});
  }
  return parameters;
}

}  // namespace

std::vector<std::string> split_outside_brackets(std::string_view text, char separator) {
  std::vector<std::string> parts(text.empty() ? 0 : 1);
  int depth = 0;
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == separator && depth == 0 && !is_quoted) {
      parts.emplace_back();
      continue;
    }
    if (c != ' ' || !parts.back().empty()) parts.back() += c;
    if (is_quoted && c == '\\') parts.back() += text.substr(++i, 1);
    if (c == '"') is_quoted = !is_quoted;
    if (!is_quoted) depth += (c == '(' || c == '[' ? 1 : 0) - (c == ')' || c == ']' ? 1 : 0);
  }
  return parts;
}

Type Type::inner() const {
  Type type = *this;
  type.wrappers.pop_back();
  return type;
}

std::string Type::format_with_tensors() const {
  std::string text = base == Base::number ? "Tensor" : name;
  for (const char wrapper : wrappers) text += wrapper == '?' ? "?" : "[]";
  return text;
}

Signature parse_signature(std::string_view text) {
  // The name with the parameters, the arrow, and the returns.
  const std::string head = split_outside_brackets(text, ' ').at(0);
  return {parse_parameters(head.substr(head.find('('))),
          parse_parameters(text.substr(head.size() + std::string_view(" -> ").size()))};
}

}  // namespace opweave::runtime
