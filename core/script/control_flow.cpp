// prim::If(condition, then, else) and prim::Loop(limit, condition, carried..., body).
#include <algorithm>

#include "core/lower/conversions.hpp"
#include "core/lower/invoke.hpp"
#include "core/script/blocks.hpp"
#include "core/script/builtins.hpp"

namespace opweave::core::script {
namespace {

using Kind = Value::Kind;

// Unrolling keeps sizes and lists static, but copies the body.
constexpr int64_t most_rounds_by_choice = 16;
constexpr size_t most_nodes_by_choice = 2000;
constexpr int64_t most_rounds = 4096;

bool is_true(const Value& constant) { return constant.size() != 0; }

class Loop {
 public:
  Loop(Interpreter& interpreter, const torch::Node& node, const Slots& arguments)
      : interpreter_(interpreter),
        builder_(interpreter.lowering.builder),
        body_(block_at(node, 0)),
        limit_(number_in(interpreter, arguments.at(0), Kind::integer).size()),
        condition_(number_in(interpreter, arguments.at(1), Kind::boolean)),
        initial_(arguments.begin() + 2, arguments.end() - 1) {}

  Slots run() {
    if (std::optional<Slots> results = unroll(false)) return *results;
    const std::optional<Effects> effects = settle();
    // A body that always raises never runs.
    if (!effects) return initial_;
    if (!is_clean_) {
      if (std::optional<Slots> results = unroll(true)) return *results;
    }
    return unpack_outputs(interpreter_, *effects, [&] { return emit(*effects); });
  }

 private:
  /// Gives the condition for going on, and replaces `carried`.
  Value run_body(Size round, Slots& carried) {
    carried.insert(carried.begin(), {round});
    carried = interpreter_.call(body_, carried);
    const Slot condition = carried.at(0);
    carried.erase(carried.begin());
    return number_in(interpreter_, condition, Kind::boolean);
  }

  std::optional<Slots> unroll(bool is_needed) {
    Value condition = condition_;
    if (!condition.is_constant_number()) return std::nullopt;
    if (!limit_.is_static() && is_true(condition)) return std::nullopt;
    Trial trial(interpreter_);
    Slots carried = initial_;
    for (int64_t round = 0; limit_.is_static() && round < limit_.value(); ++round) {
      if (!condition.is_constant_number()) return std::nullopt;
      if (!is_true(condition)) break;
      const size_t nodes = is_needed ? 0 : trial.emitted_nodes();
      if (round == most_rounds ||
          nodes > (round < most_rounds_by_choice ? most_nodes_by_choice : 0))
        return std::nullopt;
      const size_t bindings = interpreter_.recorded.mark();
      condition = run_body(round, carried);
      interpreter_.recorded.forget_since(bindings);
    }
    trial.commit();
    return carried;
  }

  Size add_round() {
    const Size round = builder_.sizes().unknown();
    builder_.add_source(round, {builder_.add_input({DType::int64, Shape()})});
    return round;
  }

  // Widens the forms of what is carried until a round of the body gives nothing new.
  std::optional<Effects> settle() {
    Effects effects;
    for (const Slot& slot : initial_) effects.results.push_back(form_of(interpreter_, slot));
    for (bool is_first = true;; is_first = false) {
      const size_t failures = interpreter_.failures.count();
      const std::optional<Effects> seen = rehearse(interpreter_, [&] {
        builder_.begin_subgraph();
        const Size round = add_round();
        Slots carried = unpack(interpreter_, effects, [&] { return builder_.add_input({}); });
        run_body(round, carried);
        return carried;
      });
      if (!seen) return is_first ? std::nullopt : std::optional(effects);
      Effects wider = join(interpreter_, effects, *seen);
      is_clean_ = failures == interpreter_.failures.count() && !has_problem(wider);
      if (is_equivalent(effects, wider)) return wider;
      effects = std::move(wider);
    }
  }

  static bool has_problem(const Form& form) {
    return !form.identity &&
           (form.kind == Form::Kind::broken ||
            std::ranges::any_of(form.items, [](const Form& item) { return has_problem(item); }));
  }
  static bool has_problem(const Effects& effects) {
    return std::ranges::any_of(effects.results,
                               [](const Form& form) { return has_problem(form); }) ||
           std::ranges::any_of(effects.objects,
                               [](const auto& entry) { return has_problem(entry.second.second); });
  }

  Values emit(const Effects& effects) {
    const Values initial = pack(interpreter_, initial_, effects);
    if (initial.empty()) return {};
    Value body;
    {
      const Trial trial(interpreter_, Trial::Nodes::kept);
      builder_.begin_subgraph();
      const Size round = add_round();
      const TensorId running = builder_.add_input({DType::boolean, Shape()});
      Slots carried = unpack(interpreter_, effects, [&] { return builder_.add_input({}); });
      const Value condition = run_body(round, carried);
      Values outputs = pack(interpreter_, carried, effects);
      outputs.insert(outputs.begin(),
                     condition.is_constant_number() && is_true(condition) ? running : condition);
      body = finish_subgraph(interpreter_, outputs);
    }
    const Value limit = limit_ == Range().highest ? Value() : limit_;
    return invoke(interpreter_.lowering, "prim::Loop", {limit, condition_, initial, body})
        .flattened();
  }

  Interpreter& interpreter_;
  Builder& builder_;
  const torch::Graph& body_;
  Size limit_;
  Value condition_;
  Slots initial_;
  /// Whether the body could be lowered with the widest forms.
  bool is_clean_ = true;
};

Value emit_branch(Interpreter& interpreter, const torch::Graph& block, const Effects& effects) {
  const Trial trial(interpreter, Trial::Nodes::kept);
  interpreter.lowering.builder.begin_subgraph();
  return finish_subgraph(interpreter, pack(interpreter, interpreter.run(block), effects));
}

}  // namespace

Slot run_if(Interpreter& interpreter, const torch::Node& node, const Slots& arguments) {
  const torch::Graph& then_block = block_at(node, 1);
  const torch::Graph& else_block = block_at(node, 0);
  const Value condition = number_in(interpreter, arguments.at(0), Kind::boolean);
  if (condition.is_constant_number())
    return Slot::of_list(interpreter.run(is_true(condition) ? then_block : else_block));

  const auto effects_of = [&](const torch::Graph& block) {
    return rehearse(interpreter, [&] {
      interpreter.lowering.builder.begin_subgraph();
      return interpreter.run(block);
    });
  };
  // As with PyTorch's assertions, the check is dropped, and the model goes on as if it had passed.
  const std::optional<Effects> if_true = effects_of(then_block);
  if (!if_true) return Slot::of_list(interpreter.run(else_block));
  const std::optional<Effects> if_false = effects_of(else_block);
  if (!if_false) return Slot::of_list(interpreter.run(then_block));

  const Effects effects = join(interpreter, *if_true, *if_false);
  return Slot::of_list(unpack_outputs(interpreter, effects, [&] {
    const Value then_branch = emit_branch(interpreter, then_block, effects);
    const Value else_branch = emit_branch(interpreter, else_block, effects);
    if (then_branch.finished_graph()->outputs.empty()) return Values();
    return invoke(interpreter.lowering, "prim::If", {condition, then_branch, else_branch})
        .flattened();
  }));
}

Slot run_loop(Interpreter& interpreter, const torch::Node& node, const Slots& arguments) {
  if (arguments.size() < 3) throw Declined("it lacks arguments");
  return Slot::of_list(Loop(interpreter, node, arguments).run());
}

}  // namespace opweave::core::script
