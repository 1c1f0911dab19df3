#include "core/interpret/modules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

using torch::VariableId;

std::vector<VariableId> variables_in(const std::vector<torch::Argument>& arguments) {
  std::vector<VariableId> found;
  for (const torch::Argument& argument : arguments) {
    if (const auto* id = std::get_if<VariableId>(&argument.value)) found.push_back(*id);
    if (const auto* list = std::get_if<torch::Argument::List>(&argument.value))
      std::ranges::copy(variables_in(*list), std::back_inserter(found));
  }
  return found;
}

}  // namespace

ModuleCalls::ModuleCalls(Interpreter& interpreter, const torch::Graph& graph)
    : interpreter_(interpreter), graph_(graph) {
  if (interpreter.lowering.registry.modules().empty()) return;
  find_matches();
  std::unordered_map<VariableId, size_t> last_uses;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const VariableId id : variables_in(graph.nodes[i].arguments)) last_uses[id] = i;
  }
  for (const VariableId id : variables_in(graph.outputs)) last_uses[id] = graph.nodes.size();
  // Inner modules come later in `matches_`, and must be replaced first.
  for (auto match = matches_.rbegin(); match != matches_.rend(); ++match) {
    find_boundary(*match, last_uses);
    by_first_.emplace(match->first, &*match);
    by_last_.emplace(match->last, &*match);
  }
}

void ModuleCalls::find_matches() {
  const Lowering& lowering = interpreter_.lowering;
  // Within a region, the modules around it belong to the graph outside.
  std::set<std::string> around;
  if (&graph_ != &interpreter_.program.graph) {
    for (const ModuleFrame& frame :
         parse_module_stack(lowering.report.steps[lowering.step].module_stack))
      around.insert(frame.key + frame.path);
  }
  std::map<std::string, Match*> open;
  for (size_t i = 0; i < graph_.nodes.size(); ++i) {
    for (ModuleFrame& frame : parse_module_stack(graph_.nodes[i].module_stack)) {
      const auto [entry, is_new] = open.emplace(frame.key + frame.path, nullptr);
      if (is_new && !around.contains(entry->first)) {
        std::vector<const Row*> rows = lowering.registry.modules();
        std::erase_if(rows, [&](const Row* row) {
          return !matches_glob(row->module_class, frame.class_name) &&
                 !matches_glob(row->module_class, "." + frame.class_name);
        });
        if (!rows.empty())
          entry->second = &matches_.emplace_back(std::move(frame), std::move(rows), i);
      }
      if (entry->second != nullptr) entry->second->last = i;
    }
  }
}

void ModuleCalls::find_boundary(Match& match,
                                const std::unordered_map<VariableId, size_t>& last_uses) {
  const torch::Program& program = interpreter_.program;
  const auto is_tensor = [&](VariableId id) {
    return program[id].kind == torch::Variable::Kind::tensor;
  };
  const size_t at = match.module.key.rfind('@');
  const std::string call =
      match.module.path + (at == std::string::npos ? "" : match.module.key.substr(at));
  const auto kept = std::ranges::find(program.module_calls, call, &torch::ModuleCall::path);
  if (kept != program.module_calls.end() && !kept->outputs.empty() && &graph_ == &program.graph) {
    std::ranges::copy_if(variables_in(kept->inputs), std::back_inserter(match.inputs), is_tensor);
    std::ranges::copy_if(variables_in(kept->outputs), std::back_inserter(match.outputs), is_tensor);
    return;
  }

  // A tied weight may be read under any of its names.
  std::set<const Reference*> own_weights;
  const std::string prefix = match.module.path.empty() ? "" : match.module.path + ".";
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    const torch::Input& input = program.inputs[i];
    const auto* id = std::get_if<VariableId>(&program.graph.inputs[i].value);
    if (id != nullptr && input.data &&
        (input.name.starts_with(prefix) || input.role >= torch::Input::Role::constant))
      own_weights.insert(interpreter_[*id].tensor);
  }
  std::set<VariableId> inside;
  for (size_t i = match.first; i <= match.last; ++i) {
    for (const VariableId id : variables_in(graph_.nodes[i].arguments)) {
      if (is_tensor(id) && !own_weights.contains(interpreter_[id].tensor) &&
          inside.insert(id).second)
        match.inputs.push_back(id);
    }
    for (const VariableId id : variables_in(graph_.nodes[i].results)) {
      inside.insert(id);
      if (is_tensor(id) && last_uses.contains(id) && last_uses.at(id) > match.last)
        match.outputs.push_back(id);
    }
  }
  if (match.inputs.size() > 1 || match.outputs.size() > 1) {
    match.obstacle = "it has several tensors in or out, whose order the program does not keep";
  }
}

void ModuleCalls::before(size_t node) {
  const auto [first, last] = by_first_.equal_range(node);
  for (auto entry = first; entry != last; ++entry) {
    for (const VariableId id : entry->second->inputs)
      entry->second->arguments.push_back(interpreter_.read(interpreter_[id]));
  }
}

Candidate ModuleCalls::candidate(const Match& match, const Row& row) {
  const torch::Program& program = interpreter_.program;
  Signature& signature = interpreter_.guessed_signatures.emplace_back();
  signature.name = match.module.class_name;
  auto call = std::make_shared<Call>(Call{&signature, match.arguments, match.outputs.size()});
  for (size_t i = 0; i < match.arguments.size(); ++i)
    signature.parameters.push_back({.name = i == 0 ? "input" : fmt::format("input{}", i)});
  for (const std::string& name : row.parameters) {
    const std::string full = match.module.path.empty() ? name : match.module.path + "." + name;
    const auto found = std::ranges::find(program.inputs, full, &torch::Input::name);
    if (found == program.inputs.end())
      throw Declined("it has no parameter or buffer '" + name + "'");
    signature.parameters.push_back({.name = name});
    call->arguments.push_back(interpreter_.read(
        interpreter_.evaluate(program.graph.inputs[found - program.inputs.begin()])));
  }
  signature.positional_count = signature.parameters.size();
  return {&row, std::move(call)};
}

void ModuleCalls::replace(Match& match, uint32_t step) {
  Lowering& lowering = interpreter_.lowering;
  Request request{.rows = Request::Rows::all_and_general};
  for (const VariableId id : match.outputs)
    request.expected.push_back(expected_like(interpreter_.read(interpreter_[id]), lowering.model));
  std::vector<Candidate> candidates;
  for (const Row* row : match.rows) {
    const auto declined = catch_decline([&] {
      if (!match.obstacle.empty()) throw Declined(match.obstacle);
      candidates.push_back(candidate(match, *row));
    });
    if (declined)
      request.attempts.push_back({row->plugin->name(), row->place.format(), declined->what()});
  }
  const auto result = candidates.empty()
                          ? std::nullopt
                          : try_candidates(lowering, *candidates[0].matched, candidates, request);
  Step& last = lowering.report.steps[step];
  if (!result) {
    last.attempts.insert(last.attempts.begin(), request.attempts.begin(), request.attempts.end());
    if (request.attempts.empty()) return;
    lowering.warn("module-not-replaced",
                  fmt::format("module '{}' is not replaced: {}", match.module.path,
                              summarize(request.attempts)),
                  match.obstacle.empty()
                      ? ""
                      : "give its path in 'preserve_module_call_signature' of torch.export.export");
    return;
  }
  last.attempts = request.attempts;
  last.outcome = Step::Outcome::translated;
  const Values values = result->flattened();
  // The outputs keep their places in memory; only how their present values are computed changes.
  for (size_t i = 0; i < values.size(); ++i) {
    if (const Reference* tensor = interpreter_[match.outputs[i]].tensor)
      tensor->view->value = values[i];
  }
}

void ModuleCalls::after(size_t node, uint32_t step) {
  const auto [first, last] = by_last_.equal_range(node);
  const uint32_t outer = std::exchange(interpreter_.lowering.step, step);
  for (auto entry = first; entry != last; ++entry) {
    if (!entry->second->outputs.empty()) replace(*entry->second, step);
  }
  interpreter_.lowering.step = outer;
}

}  // namespace opweave::core
