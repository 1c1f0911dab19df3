#include "core/replay/module_calls.hpp"

namespace opweave::core {
namespace {

using torch::VariableId;

std::vector<VariableId> variables_in(const std::vector<torch::Argument>& arguments) {
  std::vector<VariableId> found;
  torch::for_each_of<VariableId>(arguments, [&](VariableId id) { found.push_back(id); });
  return found;
}

}  // namespace

ModuleCalls::ModuleCalls(const torch::Program& program, const torch::Graph& graph, Session& session,
                         const Operands& variables)
    : program_(program), graph_(graph), session_(session), variables_(variables) {
  if (session.registry().modules().empty()) return;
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
  // Within a region, the modules around it belong to the graph outside.
  std::set<std::string> around;
  if (const Step* region = session_.journal().report.find_step(session_.journal().step)) {
    for (const ModuleFrame& frame : parse_module_stack(region->module_stack))
      around.insert(frame.key + frame.path);
  }
  std::map<std::string, Match*> open;
  for (size_t i = 0; i < graph_.nodes.size(); ++i) {
    for (ModuleFrame& frame : parse_module_stack(graph_.nodes[i].module_stack)) {
      const auto [entry, is_new] = open.emplace(frame.key + frame.path, nullptr);
      if (is_new && !around.contains(entry->first) &&
          !rows_for_module(session_.registry(), frame.class_name).empty())
        entry->second = &matches_.emplace_back(ModuleCall{std::move(frame)}, i);
      if (entry->second != nullptr) entry->second->last = i;
    }
  }
}

void ModuleCalls::find_boundary(Match& match,
                                const std::unordered_map<VariableId, size_t>& last_uses) {
  const auto is_tensor = [&](VariableId id) {
    return program_[id].kind == torch::Variable::Kind::tensor;
  };
  const size_t at = match.call.module.key.rfind('@');
  const std::string call =
      match.call.module.path + (at == std::string::npos ? "" : match.call.module.key.substr(at));
  const auto kept = std::ranges::find(program_.module_calls, call, &torch::ModuleCall::path);
  if (kept != program_.module_calls.end() && !kept->outputs.empty() && &graph_ == &program_.graph) {
    std::ranges::copy_if(variables_in(kept->inputs), std::back_inserter(match.inputs), is_tensor);
    std::ranges::copy_if(variables_in(kept->outputs), std::back_inserter(match.outputs), is_tensor);
    return;
  }

  // A tied weight may be read under any of its names.
  std::set<const Reference*> own_weights;
  const std::string prefix = match.call.module.path.empty() ? "" : match.call.module.path + ".";
  for (size_t i = 0; i < program_.inputs.size(); ++i) {
    const torch::Input& input = program_.inputs[i];
    const auto* id = std::get_if<VariableId>(&program_.graph.inputs[i].value);
    if (id != nullptr && input.data &&
        (input.name.starts_with(prefix) || input.role >= torch::Input::Role::constant))
      own_weights.insert((*this)[*id].tensor);
  }
  std::set<VariableId> inside;
  for (size_t i = match.first; i <= match.last; ++i) {
    for (const VariableId id : variables_in(graph_.nodes[i].arguments)) {
      if (is_tensor(id) && !own_weights.contains((*this)[id].tensor) && inside.insert(id).second)
        match.inputs.push_back(id);
    }
    for (const VariableId id : variables_in(graph_.nodes[i].results)) {
      inside.insert(id);
      if (is_tensor(id) && last_uses.contains(id) && last_uses.at(id) > match.last)
        match.outputs.push_back(id);
    }
  }
  if (match.inputs.size() > 1 || match.outputs.size() > 1) {
    match.call.obstacle =
        Declined("it has several tensors in or out, whose order the program does not keep",
                 "give its path in 'preserve_module_call_signature' of torch.export.export");
  }
}

Operands ModuleCalls::operands(const std::vector<VariableId>& ids) const {
  return mapped(ids, [&](VariableId id) { return (*this)[id]; });
}

void ModuleCalls::before(size_t node) {
  for (auto [entry, end] = by_first_.equal_range(node); entry != end; ++entry) {
    ModuleCall& call = entry->second->call;
    call.arguments = session_.enter(call.module, operands(entry->second->inputs)).arguments;
  }
}

void ModuleCalls::after(size_t node) {
  for (auto [entry, end] = by_last_.equal_range(node); entry != end; ++entry)
    session_.leave(entry->second->call, operands(entry->second->outputs));
}

}  // namespace opweave::core
