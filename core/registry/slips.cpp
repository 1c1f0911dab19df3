#include "core/registry/slips.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

using Kind = Value::Kind;
using ParameterType = Parameter::Type;
using Words = std::vector<std::string_view>;

// No signature lists the words that a string takes. Ops that share an argument's name share a list.
Words choices_for(const Signature& signature, const Parameter& parameter) {
  using Table = std::map<std::string_view, std::string_view>;
  static const Table in_torch = {{"approximate", "none tanh"},
                                 {"indexing", "ij xy"},
                                 {"interpolation", "linear lower higher midpoint nearest"},
                                 {"mode", "constant reflect replicate circular reduced complete r"},
                                 {"norm", "backward forward ortho"},
                                 {"pad_mode", "constant reflect replicate circular"},
                                 {"padding", "valid same"},
                                 {"reduce", "sum prod mean amax amin max min add multiply"},
                                 {"rounding_mode", "trunc floor"},
                                 {"side", "left right"},
                                 {"UPLO", "L U l u"}};
  static const Table in_onnx = {
      {"approximate", "none tanh"},
      {"auto_pad", "NOTSET SAME_UPPER SAME_LOWER VALID"},
      {"coordinate_transformation_mode",
       "half_pixel half_pixel_symmetric pytorch_half_pixel output_half_pixel align_corners "
       "asymmetric tf_crop_and_resize tf_half_pixel_for_nn"},
      {"direction", "forward reverse bidirectional LEFT RIGHT"},
      {"keep_aspect_ratio_policy", "stretch not_larger not_smaller"},
      {"nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil"},
      {"padding_mode", "zeros border reflection"},
      {"reduction", "none add mul max min sum mean"}};
  static const Table onnx_modes = {{"onnx::DepthToSpace", "DCR CRD"},
                                   {"onnx::GridSample", "nearest linear cubic"},
                                   {"onnx::Pad", "constant reflect edge wrap"},
                                   {"onnx::Resize", "nearest linear cubic"},
                                   {"onnx::RoiAlign", "avg max"}};
  const auto look_up = [](const Table& table, std::string_view key) {
    const auto found = table.find(key);
    return found == table.end() ? Words{} : split(found->second, ' ');
  };
  if (parameter.type == ParameterType::memory_format)
    return {"contiguous_format", "preserve_format", "channels_last", "channels_last_3d"};
  const std::string_view space = namespace_of(signature.name);
  if (space == "onnx") {
    return parameter.name == "mode" ? look_up(onnx_modes, signature.name)
                                    : look_up(in_onnx, parameter.name);
  }
  return space == "aten" ? look_up(in_torch, parameter.name) : Words{};
}

// With the type of an ONNX op's attribute, which its signature leaves open.
std::optional<Parameter> parameter_named(const Signature& signature, const std::string& name) {
  const std::optional<size_t> position = signature.position(name);
  if (!position) return std::nullopt;
  Parameter parameter = signature.parameters[*position];
  if (namespace_of(signature.name) != "onnx") return parameter;
  const OnnxSchema* schema = find_onnx_schema(signature.name.substr(6), draft_opset);
  const OnnxSchema::AttributeSpec* spec = schema != nullptr ? schema->attribute(name) : nullptr;
  if (spec == nullptr || spec->kind > OnnxSchema::AttributeSpec::Kind::strings) return parameter;
  constexpr ParameterType types[] = {ParameterType::integer, ParameterType::floating,
                                     ParameterType::string};
  parameter.type = types[static_cast<size_t>(spec->kind) % std::size(types)];
  parameter.is_list = static_cast<size_t>(spec->kind) >= std::size(types);
  return parameter;
}

std::optional<std::string> with_decimal_point(std::string text) {
  const std::vector<std::string_view> parts = split(text, ',');
  if (parts.size() != 2 || !parse_integer(parts[0]) || !parse_integer(parts[1]))
    return std::nullopt;
  std::ranges::replace(text, ',', '.');
  return text;
}

Slip find_slip_in_word(const Signature& signature, const Parameter& parameter,
                       const std::string& word) {
  const auto not_taken = [&](const std::string& wanted) {
    return fmt::format("'{}' of {} takes {}, not '{}'", parameter.name, signature.name, wanted,
                       word);
  };
  if (parameter.type == ParameterType::dtype)
    return dtype_from_name(word) ? Slip() : not_taken("a dtype such as float32");
  if (parameter.type <= ParameterType::boolean) {
    if (parameter.type == ParameterType::boolean) return not_taken("true or false");
    // TorchScript prints a dtype's type as int, and ONNX has no other.
    if (parameter.type == ParameterType::integer && dtype_from_name(word)) return std::nullopt;
    const auto number = parameter.is_list ? std::nullopt : with_decimal_point(word);
    return not_taken(parameter.is_list ? "a list of numbers, in brackets" : "a number") +
           (number ? "; write " + *number : "");
  }
  const Words choices = choices_for(signature, parameter);
  if (!choices.empty()) {
    if (std::ranges::count(choices, word) > 0) return std::nullopt;
    return not_taken(fmt::format("one of {}", fmt::join(choices, ", ")));
  }
  const std::optional<Value>& usual = parameter.default_value;
  if (usual && usual->kind() == Kind::string && usual->text() != word &&
      boost::iequals(usual->text(), word))
    return not_taken("'" + usual->text() + "'");
  return parameter.type == ParameterType::any
             ? find_decimal_comma(parameter.name, Value::string(word))
             : std::nullopt;
}

Slip find_slip_in_item(const Signature& signature, const Parameter& parameter, const Value& item) {
  if (item.kind() == Kind::string) return find_slip_in_word(signature, parameter, item.text());
  const auto not_taken = [&](const char* wanted) {
    return fmt::format("'{}' of {} takes {}", parameter.name, signature.name, wanted);
  };
  if (item.is_number() && parameter.type == ParameterType::string)
    return not_taken("text, not a number");
  const bool is_fraction =
      item.kind() == Kind::floating && item.number().real() != std::floor(item.number().real());
  if (is_fraction && parameter.type == ParameterType::integer) return not_taken("whole numbers");
  return std::nullopt;
}

// Leaves out the conditions within it.
Slip find_own_slip(const Signature& signature, const std::string& name,
                   const Condition& condition) {
  const auto never = [&](const char* reason) {
    return fmt::format("the condition on '{}' never holds: {}", name, reason);
  };
  if (condition.min && condition.max && *condition.min > *condition.max)
    return never("its 'min' is above its 'max'");
  const std::optional<Parameter> parameter = parameter_named(signature, name);
  if (!parameter) return std::nullopt;
  const bool is_typed = parameter->type != ParameterType::any;
  if (condition.equals && condition.equals->is_none() && is_typed && !parameter->is_optional)
    return never("it cannot be None");
  if (condition.length && is_typed && !parameter->is_list) return never("it is no list");
  if ((condition.min || condition.max || condition.rank || condition.dtypes) &&
      parameter->type == ParameterType::string)
    return never("it is text");
  return condition.equals ? find_slip(signature, name, *condition.equals) : std::nullopt;
}

}  // namespace

Slip find_decimal_comma(const std::string& name, const Value& literal) {
  // Where nothing says that a number is meant, "3,3" may well be text.
  if (literal.kind() != Kind::string) return std::nullopt;
  const std::string& text = literal.text();
  const std::optional<std::string> number = with_decimal_point(text);
  if (!number || !(text.starts_with("0,") || text.starts_with("-0,"))) return std::nullopt;
  return fmt::format("'{}' would be the text '{}'; write {}", name, text, *number);
}

Slip find_slip(const Signature& signature, const std::string& name, const Value& literal) {
  const std::optional<Parameter> parameter = parameter_named(signature, name);
  if (!parameter) return std::nullopt;
  const bool is_single = !parameter->is_list && parameter->type != ParameterType::tensor &&
                         parameter->type != ParameterType::any;
  if (literal.is_list() && is_single)
    return fmt::format("'{}' of {} takes no list", name, signature.name);
  for (const Value& item : literal.flattened()) {
    if (Slip slip = find_slip_in_item(signature, *parameter, item)) return slip;
  }
  return std::nullopt;
}

Slip find_slip(const std::vector<const Signature*>& ops, const std::string& name,
               const Condition& condition) {
  const auto slips =
      mapped(ops, [&](const Signature* op) { return find_own_slip(*op, name, condition); });
  if (!slips.empty() && std::ranges::all_of(slips, &Slip::has_value)) return slips[0];
  // What never holds is as much of a slip where it is one of several, or is negated.
  std::vector<Condition> parts = condition.any_of;
  if (condition.negated) parts.push_back(*condition.negated);
  for (const Condition& part : parts) {
    if (part.equals && part.equals->is_none()) continue;
    if (Slip slip = find_slip(ops, name, part)) return slip;
  }
  return std::nullopt;
}

Slip find_empty_range(const Selector& selector) {
  if (selector.since <= highest_opset && selector.until >= oldest_opset) return std::nullopt;
  return fmt::format("this row never applies: opsets run from {} to {}", oldest_opset,
                     highest_opset);
}

}  // namespace opweave::core
