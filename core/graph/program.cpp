#include "core/graph/program.hpp"

namespace opweave::core::torch {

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
