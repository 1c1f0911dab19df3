// A .pt2 holds no signatures, but what it records of each call can show that a plugin's is stale.
#include <fmt/ranges.h>

#include <algorithm>

#include "core/diagnostics/report.hpp"
#include "core/registry/registry.hpp"

namespace opweave::core {
namespace {

bool is_of_type(const torch::Program& program, const torch::Argument& argument,
                const Parameter& parameter) {
  using enum Parameter::Type;
  const auto& value = argument.value;
  const Parameter::Type type = parameter.type;
  if (type == any) return true;
  if (std::holds_alternative<std::monostate>(value)) return parameter.is_optional || type == tensor;
  if (const auto* items = std::get_if<torch::Argument::List>(&value)) {
    const Parameter item{.type = type, .is_optional = parameter.has_optional_items};
    return parameter.is_list && std::ranges::all_of(*items, [&](const torch::Argument& each) {
             return is_of_type(program, each, item);
           });
  }
  const auto* variable = std::get_if<torch::VariableId>(&value);
  if (variable != nullptr && program[*variable].kind == torch::Variable::Kind::tensor)
    return type == tensor && !parameter.is_list;
  if (std::holds_alternative<double>(value)) return type == floating || type == scalar;
  return std::holds_alternative<std::string>(value) ==
             (type == string || type == layout || type == memory_format) &&
         type != tensor;
}

/// How a call contradicts a signature; empty if it does not. Its keywords are in the op's order.
std::string contradiction(const torch::Program& program, const torch::Node& call,
                          const Signature& declared, Registry& registry) {
  for (size_t i = 0, next = 0; i < call.keywords.size(); ++i) {
    // Only Python's own functions pass arguments without a name.
    if (call.keywords[i].empty()) continue;
    const std::optional<size_t> position = declared.position(call.keywords[i]);
    if (!position || *position < next)
      return fmt::format("has the arguments ({})", fmt::join(call.keywords, ", "));
    if (!is_of_type(program, call.arguments[i], declared.parameters[*position]))
      return fmt::format("takes another type as '{}'", call.keywords[i]);
    next = *position + 1;
  }
  const Registry::Rows& rows = registry.rows(declared.name);
  // It would be dropped as an assertion is, although a row says that it does something.
  if (declared.returns.empty() && !declared.writes() && rows.effects.empty() &&
      !rows.candidates.empty()) {
    return "must return or write something";
  }
  return {};
}

/// The same for an op within `auto_functionalized`. Only its second version tells which arguments
/// are written, by passing them as indices into a list.
std::string contradiction_in_writes(const torch::Node& call, const Signature& declared) {
  const bool tells_which = call.op.ends_with("_v2");
  if (!tells_which && !declared.writes()) return "writes to an argument";
  for (const Parameter& parameter : declared.parameters) {
    const auto has = [&](const char* ending) {
      return std::ranges::count(call.keywords, "_" + parameter.name + ending) > 0;
    };
    if (tells_which && parameter.is_written != (has("_base_index") || has("_length")))
      return (parameter.is_written ? "does not write '" : "writes '") + parameter.name + "'";
  }
  for (const std::string& name : call.keywords) {
    if (!name.empty() && !name.starts_with('_') && !declared.position(name))
      return "has the argument '" + name + "'";
  }
  return {};
}

void check_graph(const torch::Program& program, const torch::Graph& graph, Registry& registry) {
  for (const torch::Node& node : graph.nodes) {
    torch::for_each_of<torch::GraphPointer>(
        node.arguments, [&](auto& inner) { check_graph(program, *inner, registry); });
    const bool wraps =
        node.op.starts_with("higher_order::auto_functionalized") && !node.arguments.empty();
    const auto* op = wraps ? std::get_if<std::string>(&node.arguments[0].value) : &node.op;
    const Declaration* declared = op != nullptr ? registry.declaration(*op) : nullptr;
    if (declared == nullptr) continue;
    const std::string problem = wraps ? contradiction_in_writes(node, declared->signature)
                                      : contradiction(program, node, declared->signature, registry);
    if (problem.empty()) continue;
    const Step step{.stack_trace = node.stack_trace, .module_stack = node.module_stack};
    const std::string location = step.location();
    declared->refuse((location.empty() ? "" : "at " + location + " ") + problem);
  }
}

}  // namespace

void check_recorded_calls(const torch::Program& program, Registry& registry) {
  check_graph(program, program.graph, registry);
}

}  // namespace opweave::core
