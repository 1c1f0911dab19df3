#include "core/replay/guards.hpp"

#include "core/lower/invoke.hpp"

namespace opweave::core {

bool Guards::is_axis(Size size) {
  std::set<Shape> shapes;
  for (size_t i = 0, count = axes_.empty() ? program_.variables.size() : 0; i < count; ++i) {
    const std::optional<Shape>& shape = program_.variables[i].type.shape;
    if (!shape || !shapes.insert(*shape).second) continue;
    // PyTorch's kernels also take neighbouring axes as one.
    for (auto first = shape->begin(); first != shape->end(); ++first) {
      for (auto last = first; last != shape->end(); ++last)
        axes_.insert(sizes_.product({first, last + 1}));
    }
  }
  return axes_.contains(size);
}

bool Guards::is_usual(Size condition) {
  using enum Sizes::Operation;
  const Sizes::Atom* negated = sizes_.negated_atom(condition);
  const Sizes::Atom* lone = sizes_.lone_atom(condition);
  if (negated != nullptr && negated->operation == equal) {
    const Size difference = sizes_.subtract(negated->left, negated->right);
    for (const int64_t length : {0, 1}) {
      if (is_axis(sizes_.add(length, difference)) || is_axis(sizes_.subtract(length, difference)))
        return true;
    }
  } else if (lone != nullptr && (lone->operation == min || lone->operation == max)) {
    const Sizes::Atom both = *lone;
    if (both.operation == max ? is_usual(both.left) || is_usual(both.right)
                              : is_usual(both.left) && is_usual(both.right))
      return true;
  } else if (const std::optional<Size> margin = margin_of(sizes_, condition)) {
    if (is_axis(sizes_.add(*margin, 2)) || is_axis(sizes_.add(*margin, 1))) return true;
  }
  const auto lengthened = [&](uint32_t id) {
    const Range range = sizes_.atom(id).range;
    const auto [entry, is_new] = long_sizes_.try_emplace(id, sizes_.size_of_atom(id));
    if (is_new && range.highest >= 2)
      entry->second =
          sizes_.unknown({std::max<int64_t>(range.lowest, 2), std::min(range.highest, endless)});
    return entry->second;
  };
  return sizes_.substitute(condition, lengthened) == Size(1);
}

void Guards::check(const Value& condition, const std::string& text) {
  const bool is_symbolic = condition.tensor() == no_tensor && !condition.size().is_static() &&
                           sizes_.only_from(condition.size(), Sizes::Origin::input);
  if (is_symbolic && is_usual(condition.size())) return;
  session_.assume(condition, "PyTorch assumed this when it captured the model",
                  is_symbolic ? "" : text);
}

Value Guards::evaluate(const Formula& formula, const Values& inputs) {
  if (formula.kind == Formula::Kind::literal) return formula.literal;
  if (formula.kind == Formula::Kind::name && formula.text == "inputs") return inputs;
  Values operands;
  for (const Formula& operand : formula.operands) operands.push_back(evaluate(operand, inputs));
  if (formula.kind != Formula::Kind::call)
    return apply_formula(formula, operands, session_.model());
  if (namespace_of(formula.text).empty()) return session_.compute(formula.text, operands);
  // A function of Python's, such as `math.floor`, `max` or `torch._sym_sqrt`.
  std::string name = formula.text.substr(formula.text.find_last_of(".:") + 1);
  if (name.starts_with('_')) name.erase(0, 1);
  const std::string op = session_.registry().signature("operator::" + name) != nullptr
                             ? "operator::" + name
                             : "operator::sym_" + name;
  while (operands.size() > 2) {
    operands[0] = session_.compute(op, {operands[0], operands.back()});
    operands.pop_back();
  }
  return session_.compute(op, operands);
}

void Guards::check_listed(const Values& inputs) {
  for (std::string guard : program_.guards) {
    // An input of an ONNX model has no place in memory.
    if (guard.find(".stride()") != std::string::npos ||
        guard.find(".storage_offset()") != std::string::npos)
      continue;
    for (size_t at = 0; (at = guard.find(".size()", at)) != std::string::npos;)
      guard.replace(at, 7, ".shape");
    try {
      const Formula formula = parse_formula(guard);
      // One that keeps PyTorch's arithmetic from overflowing holds for all real sizes.
      bool is_about_overflow = false;
      formula.walk([&](const Formula& part) {
        is_about_overflow |= part.literal.number().real() >= static_cast<double>(endless);
      });
      if (!is_about_overflow) check(evaluate(formula, inputs), guard);
    } catch (const std::runtime_error& error) {
      if (!session_.store().emitter().settings().checks) continue;
      session_.store().failures().insist({.code = "unsupported-check",
                                          .message = "cannot check the guard " + guard,
                                          .details = {error.what()},
                                          .remedies = {{Remedy::Code::no_checks}}});
    }
  }
}

void Guards::note(const torch::Node& node, const Operation& operation) {
  const auto is_from_sizes = [&](const torch::Argument& argument) {
    const auto* id = std::get_if<torch::VariableId>(&argument.value);
    if (const auto* number = std::get_if<int64_t>(&argument.value)) return *number < endless;
    if (id == nullptr) return !std::holds_alternative<torch::Argument::List>(argument.value);
    const std::optional<Size>& size = program_[*id].size;
    return size ? program_.sizes.hint(*size).has_value() : from_sizes_.contains(*id);
  };
  if (node.arguments.empty() || !std::ranges::all_of(node.arguments, is_from_sizes)) return;
  for (const torch::Argument& result : node.results) {
    const auto* id = std::get_if<torch::VariableId>(&result.value);
    if (id != nullptr && program_[*id].kind > torch::Variable::Kind::tensor)
      from_sizes_.insert(*id);
  }
  const Value& condition = operation.arguments[0].value;
  const Value& message = operation.arguments.back().value;
  if (condition.kind() == Value::Kind::boolean &&
      session_.registry().rows(node.op).say(Fact::asserts))
    check(condition,
          message.kind() == Value::Kind::string ? "this is not so: " + message.text() : "");
}

}  // namespace opweave::core
