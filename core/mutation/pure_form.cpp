#include "core/mutation/pure_form.hpp"

namespace opweave::core {
namespace {

// `add_` is `add`, `__iand__` is `__and__`, and an `out=` form has its op's name.
std::vector<std::string> pure_names(std::string_view op) {
  std::string name(without_overload(op));
  if (const size_t dunder = name.find("::__i");
      dunder != std::string::npos && name.ends_with("__")) {
    return {name.erase(dunder + 4, 1)};
  }
  if (name.ends_with('_') && !name.ends_with("__")) name.pop_back();
  return {name + "_functional", name};
}

bool has_same_type(const Parameter& a, const Parameter& b) {
  return a.type == b.type && a.is_list == b.is_list;
}

// Gives how many names differ.
std::optional<size_t> pair_up(const Signature& writing, PureForm& form) {
  const Signature& pure = *form.signature;
  std::vector<size_t> operands;
  size_t written = 0;
  for (size_t i = 0; i < writing.parameters.size(); ++i) {
    written += writing.parameters[i].is_written ? 1 : 0;
    if (!writing.parameters[i].is_written || i < writing.positional_count) operands.push_back(i);
  }
  if (pure.writes() || pure.returns.size() != written) return std::nullopt;
  form.sources.assign(pure.parameters.size(), std::nullopt);
  size_t renamed = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Parameter& parameter = writing.parameters[operands[i]];
    const size_t position = pure.position(parameter.name).value_or(i);
    if (position >= form.sources.size() || form.sources[position] ||
        !has_same_type(parameter, pure.parameters[position])) {
      return std::nullopt;
    }
    renamed += pure.parameters[position].name == parameter.name ? 0 : 1;
    form.sources[position] = operands[i];
  }
  for (size_t i = 0; i < form.sources.size(); ++i) {
    if (!form.sources[i] && !pure.parameters[i].default_value && !pure.parameters[i].is_optional)
      return std::nullopt;
  }
  return renamed + pure.parameters.size() - operands.size();
}

}  // namespace

std::optional<PureForm> find_pure_form(Registry& registry, const Signature& writing) {
  std::optional<PureForm> best;
  size_t fewest = SIZE_MAX;
  for (const std::string& name : pure_names(writing.name)) {
    for (const Signature* pure : registry.overloads(name)) {
      PureForm form{pure};
      const std::optional<size_t> differences = pair_up(writing, form);
      if (differences && *differences < fewest)
        std::tie(best, fewest) = std::pair(std::move(form), *differences);
    }
    if (best) break;
  }
  return best;
}

}  // namespace opweave::core
