#include "core/lower/invoke.hpp"

#include <algorithm>

#include "core/build/promotion.hpp"
#include "core/optimize/passes.hpp"

namespace opweave::core {
namespace {

Value item_at(const Model& model, const Value& list, const Value& index) {
  const int64_t count = list.is_list() ? std::ssize(list.items()) : 0;
  if (!index.is_constant_int() || index.size().value() < -count || index.size().value() >= count) {
    throw Declined(format(list, model) + " has no item " + format(index, model));
  }
  return list.items()[(index.size().value() + count) % count];
}

Value attribute_of(const Model& model, const Value& value, const std::string& name) {
  if (name == "dtype") return dtype_of(value, model);
  std::optional<Shape> shape = value.is_number() ? std::optional(Shape{}) : std::nullopt;
  if (value.is_tensor()) shape = model[value.tensor()].type.shape;
  if (!shape) throw Declined("the shape of " + format(value, model) + " is unknown");
  return name == "shape" ? Value(*shape) : Value::integer(std::ssize(*shape));
}

Value supersede(Emitter& emitter, const Values& pair) {
  const auto is_plain = [](const Value& each) { return each.kind() == Value::Kind::tensor; };
  if (pair.size() != 2 || !std::ranges::all_of(pair, is_plain) ||
      emitter.builder().type(pair[0].tensor()) != emitter.builder().type(pair[1].tensor())) {
    throw Declined("opweave::supersede takes two real tensors of one dtype and shape");
  }
  emitter.append({.domain = std::string(supersession_domain),
                  .op = std::string(supersession_op),
                  .inputs = {pair[0].tensor(), pair[1].tensor()}},
                 {});
  return pair[1];
}

}  // namespace

Value invoke(Dispatcher& dispatcher, const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments;
  std::string_view op = invocation.op;
  std::string_view space = namespace_of(op);
  if (space.empty()) {
    op = dispatcher.registry().defaults().operator_op(
        op, arguments.values.size(), std::ranges::any_of(arguments.values, &Value::is_tensor));
    if (op.empty())
      throw Declined("'" + std::string(invocation.op) + "' names no op; spell it like 'aten::add'");
    space = namespace_of(op);
  }
  if (space == "onnx")
    return invoke_node(dispatcher.emitter(), "", op.substr(space.size() + 2), invocation);
  if (space == supersession_domain && op.substr(space.size() + 2) == supersession_op)
    return supersede(dispatcher.emitter(), arguments.values);

  static const decltype(Manifest::domains) no_domains;
  const auto& declared =
      invocation.plugin != nullptr ? invocation.plugin->manifest().domains : no_domains;
  const auto chosen = dispatcher.settings().domain_versions.find(std::string(space));
  const bool is_chosen = chosen != dispatcher.settings().domain_versions.end();
  // A domain may share its name with a namespace of ops.
  if ((is_chosen || declared.contains(space)) &&
      (invocation.is_node || invocation.is_exact ||
       dispatcher.registry().overloads(without_overload(op)).empty())) {
    const int version = is_chosen ? chosen->second : declared.find(space)->second;
    if (dispatcher.emitter().model().domains.emplace(space, version).first->second != version) {
      throw Error("two plugins give the domain '" + std::string(space) + "' different versions");
    }
    return invoke_node(dispatcher.emitter(), space, op.substr(space.size() + 2), invocation);
  }
  const Signature& signature =
      choose_overload(dispatcher.registry(), dispatcher.emitter().model(), op, arguments);
  return dispatcher.dispatch(bind(dispatcher.emitter(), signature, arguments));
}

Value invoke(Dispatcher& dispatcher, std::string_view op, Values arguments) {
  return invoke(dispatcher, {.op = op, .arguments = {std::move(arguments)}});
}

Value apply_formula(const Formula& formula, const Values& operands, const Model& model) {
  if (formula.kind == Formula::Kind::literal) return formula.literal;
  if (formula.kind == Formula::Kind::list) return operands;
  if (formula.kind == Formula::Kind::index) return item_at(model, operands[0], operands[1]);
  if (formula.kind == Formula::Kind::attribute)
    return attribute_of(model, operands[0], formula.text);
  if (const auto constant = named_constant(formula.text)) return *constant;
  throw Declined("the formula names '" + formula.text + "', which is no argument");
}

Value evaluate_formula(Dispatcher& dispatcher, const Formula& formula, const Plugin* plugin,
                       const std::function<const Value*(std::string_view)>& lookup) {
  Values operands;
  for (const Formula& operand : formula.operands)
    operands.push_back(evaluate_formula(dispatcher, operand, plugin, lookup));
  if (const Value* value = formula.kind == Formula::Kind::name ? lookup(formula.text) : nullptr)
    return *value;
  if (formula.kind != Formula::Kind::call)
    return apply_formula(formula, operands, dispatcher.emitter().model());
  Invocation invocation{.op = formula.text, .plugin = plugin};
  for (size_t i = 0; i < operands.size(); ++i) {
    if (formula.keywords[i] == "outputs" && operands[i].is_constant_int()) {
      invocation.output_count = static_cast<size_t>(operands[i].size().value());
    } else {
      invocation.arguments.values.push_back(operands[i]);
      invocation.arguments.keywords.emplace_back(formula.keywords[i]);
    }
  }
  return invoke(dispatcher, invocation);
}

}  // namespace opweave::core
