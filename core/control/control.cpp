#include "core/control/control.hpp"

#include "core/lower/invoke.hpp"

namespace opweave::core {
namespace {

/// Unwinds a rehearsed block that raises an exception.
struct Raised {};

}  // namespace

std::optional<Size> margin_of(Sizes& sizes, Size condition) {
  const Sizes::Atom* negated = sizes.negated_atom(condition);
  const Sizes::Atom* order = negated != nullptr ? negated : sizes.lone_atom(condition);
  if (order == nullptr || order->operation != Sizes::Operation::less) return std::nullopt;
  const Size gap = sizes.subtract(order->right, order->left);
  return negated != nullptr ? sizes.subtract(0, gap) : sizes.subtract(gap, 1);
}

std::optional<bool> decide(Sizes& sizes, const KnownConditions& known, const Value& condition) {
  if (condition.is_constant_number()) return condition.size() != 0;
  for (const auto& [fact, is_true] : known) {
    if (fact.same_as(condition)) return is_true;
    if (fact.tensor() != no_tensor || condition.tensor() != no_tensor) continue;
    const Size holds = is_true ? fact.size() : sizes.negate(fact.size());
    const std::optional<Size> given = margin_of(sizes, holds);
    for (const bool answer : {true, false}) {
      const Size claim = answer ? condition.size() : sizes.negate(condition.size());
      const std::optional<Size> needed = margin_of(sizes, claim);
      if (claim == holds || (given && needed && sizes.known_less_equal(*given, *needed)))
        return answer;
    }
  }
  return std::nullopt;
}

void Control::raise(const std::string& message) {
  // NOLINTNEXTLINE(hicpp-exception-baseclass): nothing may take it for a decline
  if (rehearsals_ > 0) throw Raised();
  store_.failures().insist(
      {.code = "raises",
       .message = "the model raises an exception on inputs of these types and sizes",
       .details = message.empty() ? std::vector<std::string>() : std::vector{message}});
}

std::optional<Effects> Control::rehearse(const Arm& block) {
  const Setting rehearsing(rehearsals_, rehearsals_ + 1);
  const Setting known(known_, known_);
  const Store::Trial trial(store_);
  emitter_.builder().begin_subgraph();
  Effects effects;
  try {
    for (const Operand& result : block()) effects.results.push_back(joined_type_of(store_, result));
  } catch (const Raised&) {
    return std::nullopt;
  }
  for (const auto& [serial, saved] : trial.changed_objects())
    effects.objects[serial] = {saved.first, joined_type_of_contents(store_, saved.first)};
  effects.memory = trial.memory_changes();
  if (effects.memory.reshapes)
    throw Declined("it changes the shape of a tensor in place",
                   "use the op without the underscore");
  return effects;
}

Value Control::emit_subgraph(const std::function<Values()>& block) {
  const Setting known(known_, known_);
  const Store::Trial trial(store_, Store::Trial::Nodes::kept);
  emitter_.builder().begin_subgraph();
  return Value::subgraph(std::make_shared<Graph>(emitter_.end_graph(block())));
}

std::function<TensorId()> Control::outputs_of(const std::function<Values()>& emit) {
  if (rehearsals_ > 0) return [this] { return emitter_.builder().add_tensor({}); };
  return [outputs = emit(), next = size_t{0}]() mutable {
    if (next == outputs.size()) throw Declined("its translation gives too few results");
    return outputs[next++].tensor();
  };
}

Operands Control::branch(const Value& condition, const Arm& if_true, const Arm& if_false) {
  if (const std::optional<bool> known = decide(condition)) return *known ? if_true() : if_false();
  const auto run = [&](bool is_true) {
    known_.emplace_back(condition, is_true);
    return is_true ? if_true() : if_false();
  };
  // As with PyTorch's assertions, the test is dropped, and the model goes on as if it had passed.
  const std::optional<Effects> first = rehearse([&] { return run(true); });
  if (!first) return run(false);
  const std::optional<Effects> second = rehearse([&] { return run(false); });
  if (!second) return run(true);
  if (first->results.size() != second->results.size())
    throw Declined("its arms give different numbers of results");

  const Effects effects = join(store_, *first, *second);
  const auto arm = [&](bool is_true) {
    return emit_subgraph([&] { return pack(store_, run(is_true), effects); });
  };
  const auto emit = [&] {
    const Value then_branch = arm(true);
    if (then_branch.finished_graph()->outputs.empty()) return Values();
    return invoke(store_.dispatcher(), "prim::If", {condition, then_branch, arm(false)})
        .flattened();
  };
  return unpack(store_, effects, outputs_of(emit));
}

}  // namespace opweave::core
