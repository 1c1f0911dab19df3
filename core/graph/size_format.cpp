// Sizes as text, which become the names of axes.
#include <fmt/format.h>

#include "core/graph/size.hpp"

namespace opweave::core {

void Sizes::set_name(Size size, std::string name) { names_[size] = std::move(name); }

std::string Sizes::format_atom(uint32_t id, bool as_factor) const {
  const Atom& atom = atoms_[id];
  Size alone;
  alone.expression_ = expression_ids_.at({{{id}, 1}});
  if (const auto named = names_.find(alone); named != names_.end()) return named->second;
  if (atom.operation == Operation::symbol) return atom.name;
  if (atom.operation >= Operation::less) return "(" + format_comparison(atom, false) + ")";
  if (atom.operation == Operation::min || atom.operation == Operation::max) {
    return fmt::format("{}({}, {})", atom.operation == Operation::min ? "min" : "max",
                       format(atom.left), format(atom.right));
  }
  const auto operand = [&](Size size) {
    const std::string text = format(size);
    return text.find_first_of(" */%") == std::string::npos ? text : "(" + text + ")";
  };
  const char* sign = atom.operation == Operation::modulo ? "%" : "//";
  if (atom.operation == Operation::multiply) sign = "*";
  const std::string text = operand(atom.left) + sign + operand(atom.right);
  return as_factor ? "(" + text + ")" : text;
}

std::string Sizes::format_comparison(const Atom& atom, bool is_negated) const {
  // A number reads best on the right.
  const bool is_turned = atom.left.is_static();
  const char* order = is_turned ? (is_negated ? "<=" : ">") : (is_negated ? ">=" : "<");
  return fmt::format("{} {} {}", format(is_turned ? atom.right : atom.left),
                     atom.operation == Operation::less ? order : (is_negated ? "!=" : "=="),
                     format(is_turned ? atom.left : atom.right));
}

std::string Sizes::format_condition(Size condition) const {
  const Atom* negated = negated_atom(condition);
  const Atom* atom = negated != nullptr ? negated : lone_atom(condition);
  if (atom != nullptr && atom->operation >= Operation::less)
    return format_comparison(*atom, negated != nullptr);
  if (atom == nullptr || (atom->operation != Operation::min && atom->operation != Operation::max))
    return negated != nullptr
               ? format_atom(static_cast<uint32_t>(negated - atoms_.data()), false) + " == 0"
               : format(condition) + " != 0";
  return fmt::format("{}({} {} {})", negated != nullptr ? "not " : "", format_condition(atom->left),
                     atom->operation == Operation::min ? "and" : "or",
                     format_condition(atom->right));
}

std::string Sizes::format(Size size) const {
  if (size.is_static()) return std::to_string(size.value());
  if (const auto named = names_.find(size); named != names_.end()) return named->second;
  const Polynomial& all = terms(size);
  const size_t first = all.front().atoms.empty() ? 1 : 0;
  std::string text;
  for (size_t i = 0; i < all.size(); ++i) {
    const Term& term = all[(i + first) % all.size()];
    std::string part = std::to_string(term.coefficient).substr(term.coefficient < 0 ? 1 : 0);
    if (part == "1" && !term.atoms.empty()) part.clear();
    const bool is_product = term.coefficient != 1 || term.atoms.size() > 1;
    for (const uint32_t id : term.atoms) {
      part += (part.empty() ? "" : "*") + format_atom(id, is_product);
    }
    if (i > 0) text += term.coefficient < 0 ? " - " : " + ";
    if (i == 0 && term.coefficient < 0) text += "-";
    text += part;
  }
  return text;
}

}  // namespace opweave::core
