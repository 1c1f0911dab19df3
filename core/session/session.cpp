#include "core/session/session.hpp"

#include "core/emit/checks.hpp"
#include "core/emit/conversions.hpp"
#include "core/lower/invoke.hpp"
#include "core/optimize/passes.hpp"

namespace opweave::core {

Workbench make_workbench(Model& model, Journal& journal, Registry& registry, const Options& options,
                         Fitter::Stage stage) {
  return {model,
          journal,
          registry,
          {options.optimize, options.checks},
          {options.assume_finite || registry.target().assumes_finite, options.domain_versions},
          stage};
}

Session::Session(const Options& options, Registry& registry, int opset, StateNames state)
    : options_(options),
      draft_{.model = {.opset = opset}, .report = {.opset = opset}},
      bench_(make_workbench(draft_.model, journal_, registry, options, Fitter::Stage::drafting)),
      boundary_(store_, options, std::move(state)) {}

uint32_t Session::add_step(Step step) {
  if (step.module_stack.empty()) {
    for (const ModuleFrame& frame : modules_)
      step.module_stack += (&frame == modules_.data() ? "" : ";") + frame.key + "," + frame.path +
                           "," + frame.class_name;
  }
  draft_.report.steps.push_back(std::move(step));
  return static_cast<uint32_t>(draft_.report.steps.size() - 1);
}

Setting<uint32_t> Session::at(uint32_t step) {
  constexpr size_t steps_between_polls = 512;
  if (++steps_taken_ % steps_between_polls == 0 && options_.poll) options_.poll();
  return {journal_.step, step};
}

Operand Session::call(const Operation& operation) {
  const auto step = at(operation.step != no_step ? operation.step : add_step({operation.op}));
  return executor_.execute(operation);
}

Value Session::compute(std::string_view op, Values arguments) {
  return invoke(bench_.dispatcher, op, std::move(arguments));
}

Operand Session::attempt(const std::function<Operand()>& work,
                         const std::function<Operand(const Declined&)>& refuse) {
  Operand result;
  const Emitter::Mark mark = bench_.emitter.mark();
  draft_.report.steps.at(journal_.step).outcome = Step::Outcome::translated;
  const auto declined = catch_decline([&] { result = work(); });
  if (!declined) return result;
  // Only the subgraphs that it left open must go; values that it read may be in use.
  if (bench_.builder.depth() != mark.builder.depth) bench_.emitter.roll_back(mark);
  draft_.report.steps[journal_.step].outcome = Step::Outcome::failed;
  return refuse(*declined);
}

Value Session::closure(std::function<Operands(const Operands&)> body) {
  return Value::graph([this, body = std::move(body)](const Values& arguments) {
    // These ops are the program's own, not a part of the translations that are running.
    const Setting<RunningRows> pause(bench_.emitter.running(), {});
    const Operands inputs = *store_.hold(arguments).list;
    const Value outputs = store_.read(Operand::of_list(body(inputs)));
    for (const Operand& input : inputs) {
      if (input.tensor == nullptr || input.tensor->view->storage->version == 0) continue;
      throw Declined("its body writes to an operand: " +
                         journal_.describe(input.tensor->view->storage->writer),
                     "write to a clone()");
    }
    return outputs.items();
  });
}

Value Session::to_condition(const Operand& operand) {
  Value value = store_.read(operand);
  if (value.kind() == Value::Kind::boolean) return value;
  if (failures_.is_opaque(value))
    return failures_.follow({value}, {{.kind = Value::Kind::boolean, .dtype = DType::boolean}})[0];
  if (value.is_number()) return compute("operator::ne", {value, Size(0)});
  return to_scalar(bench_.emitter, to_tensor(bench_.emitter, value, DType::boolean));
}

void Session::assume(const Value& condition, const std::string& reason, const std::string& text) {
  if (decide(condition) == true) return;
  const auto declined =
      catch_decline([&] { core::assume(bench_.emitter, condition, reason, text); });
  control_.learn(condition);
  if (!declined) return;
  failures_.insist({.code = "unsupported-check",
                    .message = "cannot check what the model assumes",
                    .details = {declined->what()}});
}

ModuleCall Session::enter(ModuleFrame module, const Operands& inputs) {
  modules_.push_back(module);
  if (rows_for_module(registry(), module.class_name).empty()) return {std::move(module)};
  return {std::move(module), store_.read(Operand::of_list(inputs)).items()};
}

void Session::leave(const ModuleCall& call, const Operands& outputs) {
  const auto step =
      at(journal_.step != no_step ? journal_.step
                                  : static_cast<uint32_t>(draft_.report.steps.size() - 1));
  if (journal_.step != no_step) replace_module(store_, boundary_, call, outputs);
  std::erase_if(modules_, [&](const ModuleFrame& frame) { return frame.key == call.module.key; });
}

Draft Session::finish(const std::vector<Output>& outputs, std::vector<Output> extra) {
  std::erase_if(extra, [&](const Output& each) {
    const TensorId id = each.operand.value.tensor();
    return !bench_.builder.is_visible(id) || !draft_.model[id].type.shape;
  });
  draft_.state = boundary_.finish(outputs, extra);
  remove_dead_nodes(draft_.model);
  failures_.report();
  draft_.winners = bench_.dispatcher.winners();
  return std::move(draft_);
}

}  // namespace opweave::core
