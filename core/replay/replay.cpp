#include "core/replay/replay.hpp"

#include <fmt/format.h>

#include <boost/scope/scope_exit.hpp>

#include "core/replay/guards.hpp"
#include "core/replay/higher_order.hpp"
#include "core/replay/module_calls.hpp"
#include "core/replay/recorded.hpp"

namespace opweave::core {
namespace {

using torch::Argument;
using torch::GraphPointer;
using torch::VariableId;

void collect_leaves(const Argument& argument, std::vector<const Argument*>& leaves) {
  if (const auto* list = std::get_if<Argument::List>(&argument.value)) {
    for (const Argument& item : *list) collect_leaves(item, leaves);
  } else {
    leaves.push_back(&argument);
  }
}

Value literal_of(const Argument& argument) {
  const auto* given = &argument.value;
  if (const auto* x = std::get_if<bool>(given)) return Value::boolean(*x);
  if (const auto* x = std::get_if<int64_t>(given)) return Value::integer(*x);
  if (const auto* x = std::get_if<uint64_t>(given)) return Value::floating(static_cast<double>(*x));
  if (const auto* x = std::get_if<double>(given)) return Value::floating(*x);
  if (const auto* x = std::get_if<std::complex<double>>(given)) return Value::complex_number(*x);
  if (const auto* x = std::get_if<std::string>(given)) return Value::string(*x);
  if (const auto* x = std::get_if<DType>(given)) return *x;
  return {};
}

class Replay {
 public:
  Replay(const torch::Program& program, const Options& options, Session& session)
      : program_(program), options_(options), session_(session) {
    session.sizes() = program.sizes;
    torch::mark_used(program.graph, is_used_);
  }

  Draft run() {
    settle_axes(program_, options_, session_, recorded_);
    const Operands inputs = declare_inputs();
    const Values given = mapped(inputs, [](auto& input) { return values_within(input).front(); });
    const Operands results = run(program_.graph);
    guards_.check_listed(given);

    std::vector<Output> outputs;
    std::vector<std::pair<Operand, Value>> updates;
    for (size_t i = 0; i < results.size(); ++i) {
      const auto& [role, name] = program_.outputs[i];
      if (role == torch::Output::Role::user)
        outputs.push_back({name, store_.hold(store_.read(results[i]))});
      if (role != torch::Output::Role::new_state) continue;
      const auto input = std::ranges::find(program_.inputs, name, &torch::Input::name);
      if (input != program_.inputs.end())
        updates.emplace_back(inputs[input - program_.inputs.begin()], store_.read(results[i]));
    }
    for (const auto& [input, value] : updates) store_.write(input, value);
    return session_.finish(outputs, std::move(intermediates_));
  }

 private:
  Operands declare_inputs() {
    using Role = torch::Input::Role;
    Operands inputs(program_.inputs.size());
    for (const bool is_user : {true, false}) {
      for (size_t i = 0; i < inputs.size(); ++i) {
        const torch::Input& input = program_.inputs[i];
        if (input.role == Role::unused || (input.role == Role::user) != is_user) continue;
        const auto id = std::get<VariableId>(program_.graph.inputs[i].value);
        const Recording recording = recorded_.of(program_[id]);
        variables_[static_cast<size_t>(id)] = inputs[i] =
            is_user ? session_.input(input.name, recording) : session_.weight(input, recording);
      }
    }
    return inputs;
  }

  // Each graph that it meets is added to `blocks`.
  Operand evaluate(const Argument& argument, std::vector<script::Block>& blocks) {
    const auto* given = &argument.value;
    if (const auto* id = std::get_if<VariableId>(given))
      return variables_[static_cast<size_t>(*id)];
    if (const auto* list = std::get_if<Argument::List>(given))
      return Operand::of_list(mapped(*list, [&](auto& item) { return evaluate(item, blocks); }));
    const auto* graph = std::get_if<GraphPointer>(given);
    if (graph == nullptr) return {literal_of(argument)};
    return {session_.closure(blocks.emplace_back([this, body = *graph](const Operands& arguments) {
      return call(*body, arguments, true);
    }))};
  }

  void assign(const Argument& target, const Operand& operand) {
    if (const auto* id = std::get_if<VariableId>(&target.value)) {
      variables_[static_cast<size_t>(*id)] = operand;
      View* view = operand.tensor != nullptr ? operand.tensor->view : nullptr;
      if (view != nullptr && !view->layout)
        view->layout = recorded_.of(program_[*id]).layout_of(view->value, session_.model());
      recorded_.learn(program_[*id], view != nullptr ? view->value : operand.value,
                      session_.model());
    } else if (const auto* list = std::get_if<Argument::List>(&target.value);
               list != nullptr && operand.list) {
      for (size_t i = 0; i < std::min(list->size(), operand.list->size()); ++i)
        assign((*list)[i], (*operand.list)[i]);
    }
  }

  void assign_results(const torch::Node& node, const std::vector<const Argument*>& targets,
                      const Operand& result) {
    const Operands leaves = result.flattened();
    const auto* only =
        node.results.size() == 1 ? std::get_if<VariableId>(&node.results[0].value) : nullptr;
    if (only != nullptr &&
        (leaves.size() != 1 || program_[*only].kind == torch::Variable::Kind::unknown)) {
      assign(node.results[0], result);
    } else if (leaves.size() == targets.size()) {
      for (size_t i = 0; i < leaves.size(); ++i) assign(*targets[i], leaves[i]);
    } else {
      assign({node.results}, result);
    }
  }

  // A region, such as `no_grad`, only wraps ops.
  std::optional<Operand> run_region(const torch::Node& node, const Operands& arguments,
                                    std::string_view name) {
    const auto body = std::ranges::find_if(node.arguments, [](const Argument& each) {
      return std::holds_alternative<GraphPointer>(each.value);
    });
    const bool is_shared = name == "invoke_subgraph";
    if (body == node.arguments.end() ||
        (!is_shared && !name.starts_with("wrap_with_") && name != "tag_activation_checkpoint" &&
         name != "hints_wrapper" && name != "strict_mode"))
      return std::nullopt;
    const torch::Graph& graph = *std::get<GraphPointer>(body->value);
    const ptrdiff_t position = body - node.arguments.begin();
    Operands operands =
        Operand::of_list({arguments.begin() + position + 1, arguments.end()}).flattened();
    if (is_shared && !operands.empty()) operands.erase(operands.begin());
    if (operands.size() < graph.inputs.size()) return std::nullopt;
    operands.resize(graph.inputs.size());

    std::string device = autocast_device_;
    if (name == "wrap_with_autocast" && position > 2 &&
        arguments[0].value.kind() == Value::Kind::string) {
      if (arguments[2].value.same_as(Value::boolean(true))) device = arguments[0].value.text();
      if (arguments[2].value.same_as(Value::boolean(false)) && arguments[0].value.text() == device)
        device.clear();
    }
    const Setting autocast(autocast_device_, device);
    return Operand::of_list(call(graph, operands, is_shared));
  }

  // A front end's own assumption: a bool, why it was made, and how to spell it.
  bool assume(const Operands& given) {
    const auto is_text = [&](size_t i) { return given[i].value.kind() == Value::Kind::string; };
    return given.size() == 3 && is_text(1) && is_text(2) && !catch_decline([&] {
             session_.assume(session_.to_condition(given[0]), given[1].value.text(),
                             given[2].value.text());
           });
  }

  Operand execute(const torch::Node& node, const Operation& operation,
                  const std::vector<script::Block>& blocks) {
    if (node.op == "opweave::assume" && assume(operation.arguments)) return {};
    if (script::takes(operation)) return script::run(session_, operation, blocks);
    constexpr std::string_view prefix = "higher_order::";
    std::optional<Operand> result;
    // A plugin's row for such an op comes first.
    if (node.op.starts_with(prefix) && session_.registry().rows(node.op).candidates.empty()) {
      const std::string_view name = std::string_view(node.op).substr(prefix.size());
      result = name.starts_with("auto_functionalized")
                   ? run_functionalized(session_, operation)
                   : run_region(node, operation.arguments, name);
      if (!result) result = run_control_flow(session_, operation, blocks);
    }
    return result ? *result : session_.call(operation);
  }

  void run(const torch::Node& node, uint32_t step) {
    std::vector<const Argument*> targets;
    for (const Argument& result : node.results) collect_leaves(result, targets);
    const auto* first = targets.empty() ? nullptr : std::get_if<VariableId>(&targets[0]->value);
    const std::string device = autocast_device_;
    Operation operation{.op = node.op,
                        .keywords = {node.keywords.begin(), node.keywords.end()},
                        .autocast_device = device,
                        .step = step};
    std::vector<script::Block> blocks;
    for (const Argument& argument : node.arguments) {
      // Only a uint64 tensor has room for an int past int64, and takes its bits.
      const auto* large = std::get_if<uint64_t>(&argument.value);
      const bool keeps_bits =
          large != nullptr && first != nullptr && program_[*first].type.dtype == DType::uint64;
      operation.arguments.push_back(keeps_bits
                                        ? Operand{Value::integer(static_cast<int64_t>(*large))}
                                        : evaluate(argument, blocks));
    }
    for (const Argument* target : targets) {
      const auto* id = std::get_if<VariableId>(&target->value);
      Expected& type =
          operation.results.emplace_back(id != nullptr ? recorded_.of(program_[*id]) : Recording{})
              .type;
      recorded_.doubt(type, operation.arguments, session_.model());
      type.is_unused = id == nullptr || (targets.size() > 1 && !is_used_[static_cast<size_t>(*id)]);
    }
    guards_.note(node, operation);
    assign_results(node, targets, execute(node, operation, blocks));
    if (!options_.expose_intermediates ||
        session_.journal().report.steps[step].outcome == Step::Outcome::failed)
      return;
    for (const Argument* target : targets) {
      const Operand result = evaluate(*target, blocks);
      if (result.tensor != nullptr && store_.emitter().builder().depth() == 1)
        intermediates_.push_back(
            {"value." + program_[std::get<VariableId>(target->value)].name, {store_.read(result)}});
    }
  }

  Operands run(const torch::Graph& graph) {
    ModuleCalls modules(program_, graph, session_, variables_);
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      const torch::Node& node = graph.nodes[i];
      const auto [known, is_new] = steps_.try_emplace(&node);
      if (is_new)
        known->second =
            session_.add_step({node.op, node.name, node.stack_trace, node.module_stack});
      const auto step = session_.at(known->second);
      modules.before(i);
      run(node, known->second);
      modules.after(i);
    }
    std::vector<script::Block> blocks;
    return *evaluate({graph.outputs}, blocks).list;
  }

  // A graph that `may_repeat` may get other sizes the next time.
  Operands call(const torch::Graph& graph, const Operands& arguments, bool may_repeat) {
    if (arguments.size() != graph.inputs.size())
      throw Declined(fmt::format("a subgraph takes {} arguments, and is given {}",
                                 graph.inputs.size(), arguments.size()));
    const size_t mark = recorded_.mark();
    const boost::scope::scope_exit forget([&] { recorded_.forget_since(mark); }, may_repeat);
    for (size_t i = 0; i < arguments.size(); ++i) assign(graph.inputs[i], arguments[i]);
    return run(graph);
  }

  const torch::Program& program_;
  const Options& options_;
  Session& session_;
  Store& store_ = session_.store();
  Recorded recorded_{session_.sizes()};
  Guards guards_{program_, session_};
  Operands variables_ = Operands(program_.variables.size());
  std::vector<bool> is_used_ = std::vector<bool>(program_.variables.size());
  std::unordered_map<const torch::Node*, uint32_t> steps_;
  std::string autocast_device_;
  /// For `Options::expose_intermediates`: each tensor as it was first computed.
  std::vector<Output> intermediates_;
};

}  // namespace

Draft replay(const torch::Program& program, const Options& options, Session& session) {
  return Replay(program, options, session).run();
}

}  // namespace opweave::core
