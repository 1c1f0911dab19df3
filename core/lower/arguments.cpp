#include "core/lower/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/emit/conversions.hpp"

namespace opweave::core {
namespace {

using Kind = Value::Kind;
using ParameterType = Parameter::Type;
using Given = std::vector<const Value*>;

// The argument for each parameter, null where the default serves; or why they do not fit.
std::optional<std::string> arrange(const Signature& signature, const Arguments& arguments,
                                   Given& given) {
  given.assign(signature.parameters.size(), nullptr);
  size_t next = 0;
  for (size_t i = 0; i < arguments.values.size(); ++i) {
    const std::string_view keyword = arguments.keyword(i);
    const std::optional<size_t> position = keyword.empty() ? next++ : signature.position(keyword);
    if (!position) return "has no argument '" + std::string(keyword) + "'";
    if (*position >= given.size() || given[*position] != nullptr)
      return "is given too many arguments";
    given[*position] = &arguments.values[i];
  }
  for (size_t i = 0; i < given.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    if (given[i] == nullptr && !parameter.default_value && !parameter.is_optional) {
      return "needs its argument '" + parameter.name + "'";
    }
  }
  return std::nullopt;
}

// 0 for a value of the type itself, more for one that is taken in its place.
std::optional<int> cost_of_item(const Value& value, ParameterType type) {
  const auto cost = [](bool is_exact, bool is_near) -> std::optional<int> {
    if (is_exact) return 0;
    return is_near ? std::optional(1) : std::nullopt;
  };
  const Kind kind = value.kind();
  switch (type) {
    case ParameterType::tensor:
      return cost(value.is_tensor(), value.is_number());
    case ParameterType::scalar:
      return cost(value.is_number(), false);
    case ParameterType::integer:
      return cost(kind == Kind::integer, kind == Kind::dtype);
    case ParameterType::floating:
      return cost(kind == Kind::floating || kind == Kind::integer, false);
    case ParameterType::boolean:
      return cost(kind == Kind::boolean, false);
    case ParameterType::dtype:
      return cost(kind == Kind::dtype, false);
    case ParameterType::graph:
      return cost(kind == Kind::graph, false);
    case ParameterType::any:
      return 0;
    default:
      return cost(kind == Kind::string, false);
  }
}

std::optional<int> cost_of(const Value& value, const Parameter& parameter) {
  if (value.is_none()) return parameter.is_optional ? std::optional(0) : std::nullopt;
  if (!parameter.is_list) return cost_of_item(value, parameter.type);
  if (value.kind() == Kind::sequence && parameter.type == ParameterType::tensor) return 0;
  if (!value.is_list()) {
    return value.kind() == Kind::integer && parameter.type == ParameterType::integer
               ? std::optional(2)
               : std::nullopt;
  }
  int worst = 0;
  for (const Value& item : value.items()) {
    const auto cost =
        item.is_none() && parameter.has_optional_items ? 0 : cost_of_item(item, parameter.type);
    if (!cost) return std::nullopt;
    worst = std::max(worst, *cost);
  }
  return worst;
}

std::optional<int> cost_of(const Signature& signature, const Arguments& arguments) {
  Given given;
  if (arrange(signature, arguments, given)) return std::nullopt;
  // Keyword-only arguments may go by position, as TorchScript passes them, but that fits worst.
  size_t by_position = 0;
  for (size_t i = 0; i < arguments.values.size(); ++i)
    by_position += arguments.keyword(i).empty() ? 1 : 0;
  int total = by_position > signature.positional_count ? 8 : 0;
  for (size_t i = 0; i < given.size(); ++i) {
    const auto cost = given[i] == nullptr ? 0 : cost_of(*given[i], signature.parameters[i]);
    if (!cost) return std::nullopt;
    total += *cost;
  }
  return total;
}

// Signatures' defaults and TorchScript hold enums as c10's numbers, and traces sizes as tensors.
Value coerce_item(Emitter& emitter, const Value& value, ParameterType type) {
  const bool wants_number = type >= ParameterType::scalar && type <= ParameterType::boolean;
  if (wants_number && value.kind() == Kind::tensor)
    return coerce_item(emitter, to_scalar(emitter, value), type);
  if (!value.is_constant_int()) return value;
  const int64_t number = value.size().value();
  switch (type) {
    case ParameterType::floating:
      return Value::floating(static_cast<double>(number));
    case ParameterType::boolean:
      return Value::boolean(number != 0);
    case ParameterType::dtype:
      if (const auto dtype = dtype_from_scalar_type(number)) return *dtype;
      throw Declined(fmt::format("PyTorch's dtype number {} has no ONNX form", number));
    case ParameterType::layout:
      return Value::string(number == 0 ? "strided" : "sparse");
    case ParameterType::memory_format: {
      constexpr const char* formats[] = {"contiguous_format", "preserve_format", "channels_last",
                                         "channels_last_3d"};
      return Value::string(formats[number & 3]);
    }
    default:
      return value;
  }
}

Value coerce(Emitter& emitter, const Value& value, const Parameter& parameter) {
  if (value.is_none() || parameter.type == ParameterType::tensor ||
      parameter.type == ParameterType::any)
    return value;
  if (!parameter.is_list) return coerce_item(emitter, value, parameter.type);
  Values items = value.is_list() ? value.items() : Values{value};
  for (Value& item : items) item = coerce_item(emitter, item, parameter.type);
  // One kernel size serves every axis, but one dim is just that.
  const bool lists_dims = parameter.name.starts_with("dim") && value.is_list();
  if (items.size() == 1 && parameter.length > 1 && !lists_dims)
    items.resize(parameter.length, Value(items[0]));
  return items;
}

}  // namespace

Call bind(Emitter& emitter, const Signature& signature, const Arguments& arguments) {
  Given given;
  if (const auto problem = arrange(signature, arguments, given))
    throw Declined(signature.name + " " + *problem);
  Call call{&signature};
  for (size_t i = 0; i < given.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    call.arguments.push_back(
        coerce(emitter, given[i] != nullptr ? *given[i] : parameter.default_value.value_or(Value()),
               parameter));
  }
  return call;
}

const Signature& choose_overload(Registry& registry, const Model& model, std::string_view op,
                                 const Arguments& arguments) {
  constexpr int without_rows = 1000;
  const bool is_named = without_overload(op) != op;
  const std::string_view wanted = op.ends_with(".default") ? without_overload(op) : op;
  const Signature* best = nullptr;
  int lowest = 0;
  const std::vector<const Signature*>& overloads = registry.overloads(without_overload(op));
  for (const Signature* signature : overloads) {
    if (is_named && signature->name == wanted) return *signature;
    std::optional<int> cost = is_named ? std::nullopt : cost_of(*signature, arguments);
    if (!cost) continue;
    if (registry.rows(signature->name).candidates.empty()) *cost += without_rows;
    if (best == nullptr || *cost < lowest) std::tie(best, lowest) = std::pair(signature, *cost);
  }
  if (best != nullptr) return *best;
  if (overloads.empty() || is_named)
    throw Declined("there is no op, and no domain in the manifest, for " + std::string(op));
  throw Declined(fmt::format("no overload of {} takes {}", op, format(arguments.values, model)));
}

}  // namespace opweave::core
