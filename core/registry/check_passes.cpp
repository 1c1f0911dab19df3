// Finds what is wrong with a plugin's passes. Their rows are checked as if they were the plugin's
// own, with each option's default in the place of its name.
#include <algorithm>

#include "core/registry/registry.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

const PassOption* find_option(const Pass& pass, const std::string& name) {
  const auto found = std::ranges::find(pass.options, name, &PassOption::name);
  return found != pass.options.end() ? &*found : nullptr;
}

void fill_in(const Pass& pass, Formula& formula) {
  for (Formula& operand : formula.operands) fill_in(pass, operand);
  const PassOption* option = find_option(pass, formula.text);
  if (option != nullptr && formula.kind == Formula::Kind::name)
    formula = {.literal = option->default_value};
}

std::deque<Row> with_defaults(const Pass& pass, std::deque<Row> rows) {
  for (Row& row : rows) {
    std::erase_if(row.when, [&](const auto& entry) { return find_option(pass, entry.first); });
    if (row.formula) fill_in(pass, *row.formula);
    for (auto& attribute : row.attributes) fill_in(pass, attribute.second);
  }
  return rows;
}

void check_match(Plugin& plugin, const Row& row) {
  std::string stranger;
  row.match->walk([&](const Formula& part) {
    if (part.kind == Formula::Kind::call && !part.text.starts_with("onnx::")) stranger = part.text;
  });
  if (stranger.empty()) return;
  plugin.add_problem(
      {row.place, "this pattern sees ONNX's nodes, so it cannot match '" + stranger + "'"});
}

void check_pass(Plugin& plugin, const Pass& pass, Registry& registry, const opweave_host* host) {
  if (pass.ops.empty() && pass.patterns.empty())
    plugin.add_problem({pass.place, "the pass '" + pass.name + "' has no 'ops' or 'patterns'"});
  for (const Row& row : pass.patterns) check_match(plugin, row);
  for (const Row& row : pass.ops) {
    for (const std::string& op : row.ops) {
      if (op == "*" || op.starts_with("onnx::")) continue;
      plugin.add_problem({row.place, "a pass sees ONNX's nodes, so it never meets '" + op + "'"});
    }
  }
  Manifest manifest;
  manifest.name = plugin.name();
  manifest.library = plugin.manifest().library;
  manifest.domains = plugin.manifest().domains;
  manifest.signatures = plugin.manifest().signatures;
  manifest.signature_index = plugin.manifest().signature_index;
  manifest.ops = with_defaults(pass, pass.ops);
  manifest.patterns = with_defaults(pass, pass.patterns);
  Plugin alone(plugin, std::move(manifest));
  check_plugin(alone, registry, host);
  for (const ManifestProblem& problem : alone.problems()) {
    const auto is_same = [&](const ManifestProblem& known) {
      return known.message == problem.message && known.place.format() == problem.place.format();
    };
    if (std::ranges::none_of(plugin.problems(), is_same)) plugin.add_problem(problem);
  }
}

}  // namespace

void check_passes(Plugin& plugin, Registry& registry, const opweave_host* host) {
  const Manifest& manifest = plugin.manifest();
  for (const Pass& pass : manifest.passes) check_pass(plugin, pass, registry, host);
  for (const Row& row : manifest.patterns) {
    if (row.matches_nodes()) check_match(plugin, row);
  }
  if (!manifest.target) return;
  for (const std::string& op : manifest.target->added) {
    if (find_onnx_schema(op, draft_opset) != nullptr) continue;
    plugin.add_problem(
        {manifest.target->place, "unknown ONNX op '" + op + "'" + suggestion(op, onnx_op_names())});
  }
}

}  // namespace opweave::core
