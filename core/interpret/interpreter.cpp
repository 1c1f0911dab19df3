#include "core/interpret/interpreter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/build/promotion.hpp"
#include "core/interpret/modules.hpp"
#include "core/lower/conversions.hpp"
#include "core/script/script.hpp"

namespace opweave::core {
namespace {

using torch::Argument;
using torch::VariableId;
constexpr size_t nodes_between_polls = 256;

void note_uses(const torch::Graph& graph, std::vector<bool>& is_used);

void note_uses(const Argument& argument, std::vector<bool>& is_used) {
  if (const auto* id = std::get_if<VariableId>(&argument.value))
    is_used[static_cast<size_t>(*id)] = true;
  if (const auto* graph = std::get_if<std::shared_ptr<const torch::Graph>>(&argument.value))
    note_uses(**graph, is_used);
  if (const auto* list = std::get_if<Argument::List>(&argument.value)) {
    for (const Argument& item : *list) note_uses(item, is_used);
  }
}

void note_uses(const torch::Graph& graph, std::vector<bool>& is_used) {
  for (const torch::Node& node : graph.nodes) {
    for (const Argument& argument : node.arguments) note_uses(argument, is_used);
  }
  for (const Argument& output : graph.outputs) note_uses(output, is_used);
}

void collect_leaves(const Argument& argument, std::vector<const Argument*>& leaves) {
  if (const auto* list = std::get_if<Argument::List>(&argument.value)) {
    for (const Argument& item : *list) collect_leaves(item, leaves);
  } else {
    leaves.push_back(&argument);
  }
}

std::vector<const Argument*> result_leaves(const torch::Node& node) {
  std::vector<const Argument*> leaves;
  for (const Argument& result : node.results) collect_leaves(result, leaves);
  return leaves;
}

}  // namespace

Slots Slot::flattened() const {
  if (!list) return {*this};
  Slots leaves;
  for (const Slot& item : *list) {
    for (Slot& leaf : item.flattened()) leaves.push_back(std::move(leaf));
  }
  return leaves;
}

Interpreter::Interpreter(const torch::Program& program, Lowering& lowering)
    : program(program),
      lowering(lowering),
      recorded(lowering.model.sizes),
      memory(lowering, Strides(lowering.model.sizes,
                               [this](uint32_t symbol) { return recorded.fixed_value(symbol); })),
      failures(lowering),
      is_used(program.variables.size()),
      slots_(program.variables.size()) {
  note_uses(program.graph, is_used);
}

Slot Interpreter::evaluate(const Argument& argument) {
  const auto evaluate_one = [&]<class T>(const T& value) -> Slot {
    if constexpr (std::is_same_v<T, VariableId>) {
      return (*this)[value];
    } else if constexpr (std::is_same_v<T, Argument::List>) {
      Slots items;
      for (const Argument& item : value) items.push_back(evaluate(item));
      return Slot::of_list(std::move(items));
    } else if constexpr (std::is_same_v<T, std::shared_ptr<const torch::Graph>>) {
      return {Value::graph(
          [this, value](const Values& arguments) { return call_purely(*value, arguments); })};
    } else if constexpr (std::is_same_v<T, bool>) {
      return {Value::boolean(value)};
    } else if constexpr (std::is_same_v<T, int64_t>) {
      return {Value::integer(value)};
    } else if constexpr (std::is_arithmetic_v<T>) {
      return {Value::floating(static_cast<double>(value))};
    } else if constexpr (std::is_same_v<T, std::complex<double>>) {
      return {Value::complex_number(value)};
    } else if constexpr (std::is_same_v<T, std::string>) {
      return {Value::string(value)};
    } else if constexpr (std::is_same_v<T, DType>) {
      return {value};
    } else {
      return {};
    }
  };
  return std::visit(evaluate_one, argument.value);
}

Slot Interpreter::hold(const Value& value, const torch::Variable* recorded) {
  if (value.is_tensor()) return {.tensor = memory.allocate(value, recorded)};
  if (!value.is_list()) return {value};
  Slots items;
  for (const Value& item : value.items()) items.push_back(hold(item));
  return Slot::of_list(std::move(items));
}

Value Interpreter::read(const Slot& slot) {
  if (slot.list) {
    Values items;
    for (const Slot& item : *slot.list) items.push_back(read(item));
    return items;
  }
  if (slot.tensor == nullptr) return slot.value;
  const View& view = *slot.tensor->view;
  Diagnostic diagnostic{.code = "uncertain-alias"};
  try {
    return memory.read(*slot.tensor);
  } catch (const UncertainRead& uncertain) {
    const std::vector<Step>& steps = lowering.report.steps;
    const bool is_output = lowering.step >= steps.size();
    const Step& writer = steps[std::min<size_t>(uncertain.writer(), steps.size() - 1)];
    diagnostic.message = "cannot tell whether a write reaches a tensor that " +
                         (is_output ? "the model returns" : steps[lowering.step].op + " reads");
    diagnostic.details = {fmt::format("the write: {} ({})", writer.op, writer.location()),
                          "whether the two share memory depends on sizes or strides at run time"};
    diagnostic.help = "use view() where a view is meant, and clone() where a copy is";
  } catch (const Declined& declined) {
    diagnostic.message =
        fmt::format("cannot read a view after a write to its tensor: {}", declined.what());
  }
  return failures.stand_in(std::move(diagnostic), {view.storage->base->value},
                           {expected_like(view.value, lowering.model)})[0];
}

void Interpreter::write(const Slot& slot, const Value& value, bool is_uniform) {
  if (slot.tensor == nullptr) return;
  const View& view = *slot.tensor->view;
  const auto declined = catch_decline([&] {
    const Expected old = expected_like(view.value, lowering.model);
    const Value cast = old.dtype == DType::unknown || failures.is_opaque(value)
                           ? value
                           : to_tensor(lowering, value, old.dtype);
    memory.write(*slot.tensor, refine(lowering, cast, {old}), is_uniform);
  });
  if (!declined) return;
  const Value& whole = view.storage->base->value;
  Diagnostic diagnostic{.code = "unsupported-write",
                        .message = "cannot translate this write",
                        .details = {declined->what()},
                        .help = declined->help()};
  memory.overwrite(*view.storage, failures.stand_in(std::move(diagnostic), {whole, value},
                                                    {expected_like(whole, lowering.model)})[0]);
}

void Interpreter::assign(const Argument& target, const Slot& slot) {
  if (const auto* id = std::get_if<VariableId>(&target.value)) {
    (*this)[*id] = slot;
    if (slot.tensor != nullptr && slot.tensor->view->recorded == nullptr)
      slot.tensor->view->recorded = &program[*id];
    recorded.learn(program[*id], slot.tensor != nullptr ? slot.tensor->view->value : slot.value,
                   lowering.model);
  } else if (const auto* list = std::get_if<Argument::List>(&target.value);
             list != nullptr && slot.list) {
    for (size_t i = 0; i < std::min(list->size(), slot.list->size()); ++i)
      assign((*list)[i], (*slot.list)[i]);
  }
}

void Interpreter::assign_results(const torch::Node& node, const Slot& result) {
  const std::vector<const Argument*> targets = result_leaves(node);
  const Slots leaves = result.flattened();
  const auto* only =
      node.results.size() == 1 ? std::get_if<VariableId>(&node.results[0].value) : nullptr;
  if (only != nullptr &&
      (leaves.size() != 1 || program[*only].kind == torch::Variable::Kind::unknown)) {
    assign(node.results[0], result);
  } else if (leaves.size() == targets.size()) {
    for (size_t i = 0; i < leaves.size(); ++i) assign(*targets[i], leaves[i]);
  } else {
    assign({node.results}, result);
  }
}

void Interpreter::note_assertion(const torch::Node& node, const Operation& operation) {
  const auto is_from_sizes = [&](const Argument& argument) {
    const auto* id = std::get_if<VariableId>(&argument.value);
    if (id == nullptr) return !std::holds_alternative<Argument::List>(argument.value);
    const std::optional<Size>& size = program[*id].size;
    return size ? program.sizes.hint(*size).has_value() : from_sizes_.contains(*id);
  };
  if (!std::ranges::all_of(node.arguments, is_from_sizes)) return;
  for (const Argument& result : node.results) {
    if (const auto* id = std::get_if<VariableId>(&result.value);
        id != nullptr && program[*id].kind > torch::Variable::Kind::tensor)
      from_sizes_.insert(*id);
  }
  if (!lowering.registry.rows(node.op).say(Fact::asserts) || node.arguments.empty()) return;
  const Value& condition = operation.arguments[0].value;
  const Value& message = operation.arguments.back().value;
  if (condition.kind() == Value::Kind::boolean &&
      (condition.tensor() == no_tensor || lowering.builder.depth() == 1))
    assertions.push_back({condition,
                          message.kind() == Value::Kind::string ? "not: " + message.text() : "",
                          lowering.step});
}

void Interpreter::run(const torch::Node& node) {
  if (++executed_ % nodes_between_polls == 0 && lowering.options.poll) lowering.options.poll();
  std::vector<Step>& steps = lowering.report.steps;
  const auto [known, is_new] = steps_.emplace(&node, steps.size());
  if (is_new) steps.push_back({node.op, node.name, node.stack_trace, node.module_stack});
  const uint32_t outer = std::exchange(lowering.step, known->second);

  Operation operation{.op = node.op, .keywords = {node.keywords.begin(), node.keywords.end()}};
  for (const Argument* leaf : result_leaves(node)) {
    const auto* id = std::get_if<VariableId>(&leaf->value);
    operation.results.push_back(id != nullptr ? &program[*id] : nullptr);
  }
  const torch::Variable* first = operation.results.empty() ? nullptr : operation.results[0];
  for (const Argument& argument : node.arguments) {
    // Only a uint64 tensor has room for an int past int64, and takes its bits.
    const auto* large = std::get_if<uint64_t>(&argument.value);
    const bool keeps_bits =
        large != nullptr && first != nullptr && first->type.dtype == DType::uint64;
    operation.arguments.push_back(keeps_bits ? Slot{Value::integer(static_cast<int64_t>(*large))}
                                             : evaluate(argument));
  }
  note_assertion(node, operation);
  std::optional<Slot> inlined = script::run_node(*this, node, operation);
  if (!inlined) inlined = run_region(*this, node, operation);
  assign_results(node, inlined ? *inlined : execute(operation));
  if (lowering.options.expose_intermediates && lowering.builder.depth() == 1) {
    for (const torch::Variable* variable : operation.results) {
      const Slot* slot =
          variable != nullptr ? &slots_[variable - program.variables.data()] : nullptr;
      if (slot != nullptr && slot->tensor != nullptr &&
          steps[lowering.step].outcome != Step::Outcome::failed) {
        intermediates.emplace_back(variable->name, read(*slot));
      }
    }
  }
  lowering.step = outer;
}

Slots Interpreter::run(const torch::Graph& graph) {
  ModuleCalls modules(*this, graph);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    modules.before(i);
    run(graph.nodes[i]);
    modules.after(i, steps_.at(&graph.nodes[i]));
  }
  Slots outputs;
  for (const Argument& output : graph.outputs) outputs.push_back(evaluate(output));
  return outputs;
}

Slots Interpreter::call(const torch::Graph& graph, const Slots& arguments) {
  if (arguments.size() != graph.inputs.size()) {
    throw Declined(fmt::format("a subgraph takes {} arguments, and is given {}",
                               graph.inputs.size(), arguments.size()));
  }
  for (size_t i = 0; i < arguments.size(); ++i) assign(graph.inputs[i], arguments[i]);
  return run(graph);
}

Values Interpreter::call_purely(const torch::Graph& graph, const Values& arguments) {
  // The graph's ops are the program's own, not a part of the translations that are running.
  struct Scope {
    Interpreter& self;
    size_t bindings = self.recorded.mark();
    uint32_t step = self.lowering.step;
    std::vector<Lowering::Running> running = std::exchange(self.lowering.running, {});
    ~Scope() {
      self.recorded.forget_since(bindings);
      self.lowering.step = step;
      self.lowering.running = std::move(running);
    }
  } const scope{*this};

  Slots inputs;
  for (const Value& argument : arguments) inputs.push_back(hold(argument));
  const Value outputs = read(Slot::of_list(call(graph, inputs)));
  for (const Slot& input : inputs) {
    if (input.tensor == nullptr || input.tensor->view->storage->version == 0) continue;
    const Step& writer = lowering.report.steps[input.tensor->view->storage->writer];
    throw Declined(
        fmt::format("its body writes to an operand: {} ({})", writer.op, writer.location()),
        "write to a clone()");
  }
  return outputs.items();
}

}  // namespace opweave::core
