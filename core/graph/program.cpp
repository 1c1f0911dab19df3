#include "core/graph/program.hpp"

namespace opweave::core::torch {

void mark_used(const Graph& graph, std::vector<bool>& is_used) {
  const auto mark = [&](VariableId id) { is_used[static_cast<size_t>(id)] = true; };
  for (const Node& node : graph.nodes) {
    for_each_of<VariableId>(node.arguments, mark);
    for_each_of<GraphPointer>(node.arguments, [&](auto& inner) { mark_used(*inner, is_used); });
  }
  for_each_of<VariableId>(graph.outputs, mark);
}

std::string op_name(std::string_view target) {
  constexpr std::string_view ops = "torch.ops.";
  constexpr std::string_view default_overload = ".default";
  if (target.starts_with(ops)) {
    target.remove_prefix(ops.size());
    if (target.ends_with(default_overload)) target.remove_suffix(default_overload.size());
    std::string name(target);
    const size_t dot = name.find('.');
    return dot == std::string::npos ? name : name.replace(dot, 1, "::");
  }
  std::string last(target.substr(target.rfind('.') + 1));
  if (last.starts_with("_sym_")) last.erase(0, 1);
  const bool is_arithmetic = target.starts_with("_operator.") || target.starts_with("math.") ||
                             target.starts_with("builtins.") || last.starts_with("sym_");
  return (is_arithmetic ? "operator::" : "python::") + last;
}

}  // namespace opweave::core::torch
