#include "core/session/modules.hpp"

#include <fmt/format.h>

#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

std::optional<Value> read_member(Store& store, const Boundary& boundary, const std::string& path) {
  if (const Operand* weight = boundary.find(path)) return store.read(*weight);
  const auto& attribute = boundary.options().module_attribute;
  return attribute ? attribute(path) : std::nullopt;
}

}  // namespace

std::vector<const Row*> rows_for_module(const Registry& registry, const std::string& class_name) {
  std::vector<const Row*> rows = registry.modules();
  std::erase_if(rows, [&](const Row* row) {
    return !matches_glob(row->module_class, class_name) &&
           !matches_glob(row->module_class, "." + class_name);
  });
  return rows;
}

void replace_module(Store& store, const Boundary& boundary, const ModuleCall& call,
                    const Operands& outputs) {
  const std::vector<const Row*> rows =
      rows_for_module(store.dispatcher().registry(), call.module.class_name);
  if (rows.empty() || outputs.empty()) return;
  const std::string& path = call.module.path;
  RowSearch search{.rows = RowSearch::Rows::all_and_general};
  for (const Operand& output : outputs)
    search.expected.push_back(expected_like(store.read(output), store.emitter().model()));
  std::deque<Signature> signatures;
  std::vector<Candidate> candidates;
  for (const Row* row : rows) {
    Signature& signature = signatures.emplace_back(call.module.class_name);
    auto matched = std::make_shared<Call>(Call{&signature, call.arguments, outputs.size()});
    for (size_t i = 0; i < call.arguments.size(); ++i)
      signature.parameters.push_back({.name = i == 0 ? "input" : fmt::format("input{}", i)});
    std::string obstacle = call.obstacle ? call.obstacle->what() : "";
    for (const std::string& name : row->parameters) {
      const auto member = read_member(store, boundary, path.empty() ? name : path + "." + name);
      if (!member && obstacle.empty()) {
        obstacle = boundary.options().module_attribute
                       ? "it has no parameter, buffer or plain attribute '" + name + "'"
                       : "it has no parameter or buffer '" + name +
                             "', and a saved program keeps no other attributes";
      }
      signature.parameters.push_back({.name = name});
      if (member) matched->arguments.push_back(*member);
    }
    signature.positional_count = signature.parameters.size();
    if (obstacle.empty()) candidates.push_back({row, std::move(matched)});
    if (!obstacle.empty())
      search.attempts.push_back({row->plugin->name(), row->place.format(), obstacle});
  }
  const auto result = candidates.empty()
                          ? std::nullopt
                          : store.dispatcher().try_rows(*candidates[0].matched, search, candidates);
  Journal& journal = store.emitter().journal();
  Step& last = journal.report.steps[journal.step];
  if (!result) {
    last.attempts.insert(last.attempts.begin(), search.attempts.begin(), search.attempts.end());
    if (search.attempts.empty()) return;
    journal.warn("module-not-replaced",
                 fmt::format("module '{}' is not replaced: {}", path, search.summary()),
                 call.obstacle ? call.obstacle->help() : "");
    return;
  }
  last.attempts = search.attempts;
  last.outcome = Step::Outcome::translated;
  const Values values = result->flattened();
  // The outputs keep their places in memory; only how their present values are computed changes.
  for (size_t i = 0; i < values.size(); ++i) {
    if (outputs[i].tensor != nullptr) outputs[i].tensor->view->value = values[i];
  }
}

}  // namespace opweave::core
