#include "core/lower/invoke.hpp"

#include <algorithm>

#include "core/build/promotion.hpp"
#include "core/lower/dispatch.hpp"

namespace opweave::core {
namespace {

Value item_at(const Lowering& lowering, const Value& list, const Value& index) {
  const int64_t count = list.is_list() ? std::ssize(list.items()) : 0;
  if (!index.is_constant_int() || index.size().value() < -count || index.size().value() >= count) {
    throw Declined(lowering.describe(list) + " has no item " + lowering.describe(index));
  }
  return list.items()[(index.size().value() + count) % count];
}

Value attribute_of(const Lowering& lowering, const Value& value, const std::string& name) {
  if (name == "dtype") return dtype_of(value, lowering.model);
  std::optional<Shape> shape = value.is_number() ? std::optional(Shape{}) : std::nullopt;
  if (value.is_tensor()) shape = lowering.model[value.tensor()].type.shape;
  if (!shape) throw Declined("the shape of " + lowering.describe(value) + " is unknown");
  return name == "shape" ? Value(*shape) : Value::integer(std::ssize(*shape));
}

}  // namespace

Value invoke(Lowering& lowering, const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  std::string_view op = invocation.op;
  std::string_view space = namespace_of(op);
  if (space.empty()) {
    op = lowering.registry.defaults().operator_op(
        op, arguments.values.size(), std::ranges::any_of(arguments.values, &Value::is_tensor));
    if (op.empty())
      throw Declined("'" + std::string(invocation.op) + "' names no op; spell it like 'aten::add'");
    space = namespace_of(op);
  }
  if (space == "onnx") return invoke_node(lowering, "", op.substr(space.size() + 2), invocation);

  static const decltype(Manifest::domains) no_domains;
  const auto& declared =
      invocation.plugin != nullptr ? invocation.plugin->manifest().domains : no_domains;
  const auto chosen = lowering.options.domain_versions.find(std::string(space));
  const bool is_chosen = chosen != lowering.options.domain_versions.end();
  // A domain may share its name with a namespace of ops.
  if ((is_chosen || declared.contains(space)) &&
      (invocation.is_node || invocation.is_exact ||
       lowering.registry.overloads(without_overload(op)).empty())) {
    const int version = is_chosen ? chosen->second : declared.find(space)->second;
    if (lowering.model.domains.emplace(space, version).first->second != version) {
      throw Error("two plugins give the domain '" + std::string(space) + "' different versions");
    }
    return invoke_node(lowering, space, op.substr(space.size() + 2), invocation);
  }
  return dispatch(lowering, bind(lowering, choose_overload(lowering, op, arguments), arguments));
}

Value invoke(Lowering& lowering, std::string_view op, Values arguments) {
  return invoke(lowering, {.op = op, .arguments = {std::move(arguments)}});
}

Value evaluate_formula(Lowering& lowering, const Formula& formula, const Plugin* plugin,
                       const std::function<const Value*(std::string_view)>& lookup) {
  Values operands;
  for (const Formula& operand : formula.operands)
    operands.push_back(evaluate_formula(lowering, operand, plugin, lookup));
  switch (formula.kind) {
    case Formula::Kind::literal:
      return formula.literal;
    case Formula::Kind::name:
      if (const Value* value = lookup(formula.text)) return *value;
      if (const auto constant = named_constant(formula.text)) return *constant;
      throw Declined("the formula names '" + formula.text + "', which is no argument");
    case Formula::Kind::list:
      return operands;
    case Formula::Kind::index:
      return item_at(lowering, operands[0], operands[1]);
    case Formula::Kind::attribute:
      return attribute_of(lowering, operands[0], formula.text);
    default:
      break;
  }
  Invocation invocation{.op = formula.text, .plugin = plugin};
  for (size_t i = 0; i < operands.size(); ++i) {
    if (formula.keywords[i] == "outputs" && operands[i].is_constant_int()) {
      invocation.output_count = static_cast<size_t>(operands[i].size().value());
    } else {
      invocation.arguments.values.push_back(operands[i]);
      invocation.arguments.keywords.emplace_back(formula.keywords[i]);
    }
  }
  return invoke(lowering, invocation);
}

}  // namespace opweave::core
