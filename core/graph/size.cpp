// Arithmetic on sizes, kept in a normal form so that equal sizes tend to be the same Size.
#include "core/graph/size.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace opweave::core {
namespace {

constexpr int64_t least = std::numeric_limits<int64_t>::min();
constexpr int64_t greatest = std::numeric_limits<int64_t>::max();
// Products that would expand past these stay unexpanded, which keeps time linear in the program.
constexpr size_t max_terms = 64;
constexpr size_t max_degree = 16;
constexpr size_t max_weight = 4096;

__extension__ using Wide = __int128;

int64_t narrow(Wide value) {
  if (value < least || value > greatest) throw std::overflow_error("a size does not fit in int64");
  return static_cast<int64_t>(value);
}

int64_t saturate(Wide value) {
  return static_cast<int64_t>(std::clamp<Wide>(value, least, greatest));
}

int64_t floor_of(int64_t left, int64_t right) {
  if (right == 0) throw std::overflow_error("a size is divided by zero");
  const Wide quotient = Wide{left} / right;
  return narrow(quotient * right != left && (left < 0) != (right < 0) ? quotient - 1 : quotient);
}

int64_t compute(Sizes::Operation operation, int64_t left, int64_t right) {
  switch (operation) {
    case Sizes::Operation::floor_divide:
      return floor_of(left, right);
    case Sizes::Operation::modulo:
      return narrow(left - (Wide{floor_of(left, right)} * right));
    case Sizes::Operation::min:
      return std::min(left, right);
    case Sizes::Operation::max:
      return std::max(left, right);
    case Sizes::Operation::less:
      return left < right ? 1 : 0;
    case Sizes::Operation::equal:
      return left == right ? 1 : 0;
    default:
      return narrow(Wide{left} * right);
  }
}

Range sum_of(Range a, Range b) {
  return {a.lowest == least || b.lowest == least ? least : saturate(Wide{a.lowest} + b.lowest),
          a.highest == greatest || b.highest == greatest ? greatest
                                                         : saturate(Wide{a.highest} + b.highest)};
}

Range product_of(Range a, Range b) {
  // Stretching a missing bound keeps it missing under a change of sign.
  const auto widen = [](int64_t bound) {
    return bound == least || bound == greatest ? Wide{bound} + (bound / 4) : Wide{bound};
  };
  const auto [low, high] =
      std::minmax({widen(a.lowest) * widen(b.lowest), widen(a.lowest) * widen(b.highest),
                   widen(a.highest) * widen(b.lowest), widen(a.highest) * widen(b.highest)});
  return {saturate(low), saturate(high)};
}

Range quotient_of(Range a, Range b) {
  if (b.lowest < 0) return {};
  const int64_t smallest = std::max<int64_t>(b.lowest, 1);
  const int64_t largest = std::max<int64_t>(b.highest, 1);
  return {
      a.lowest == least ? least : floor_of(a.lowest, a.lowest < 0 ? smallest : largest),
      a.highest == greatest ? greatest : floor_of(a.highest, a.highest < 0 ? largest : smallest)};
}

// By degree first, so that a polynomial's last term leads in long division.
bool comes_before(const Sizes::Term& a, const Sizes::Term& b) {
  return a.atoms.size() != b.atoms.size() ? a.atoms.size() < b.atoms.size() : a.atoms < b.atoms;
}

}  // namespace

Size Sizes::symbol(std::string_view name, Origin origin, Range range, std::optional<int64_t> hint) {
  const auto [entry, is_new] = symbol_ids_.emplace(name, static_cast<uint32_t>(atoms_.size()));
  if (is_new) {
    const bool is_long = origin == Origin::input && range.lowest == 2;
    if (origin == Origin::input && range.lowest <= 2)
      range.lowest = std::min<int64_t>(range.lowest, 0);
    atoms_.push_back(
        {.range = range, .name = entry->first, .origin = origin, .was_taken_as_long = is_long});
  }
  if (hint) atoms_[entry->second].hint = hint;
  return size_of_atom(entry->second);
}

Size Sizes::unknown(Range range) {
  const auto id = static_cast<uint32_t>(atoms_.size());
  atoms_.push_back({.range = range, .name = "n" + std::to_string(id)});
  return size_of_atom(id);
}

Sizes::Polynomial Sizes::polynomial(Size size) const {
  if (!size.is_static()) return terms(size);
  return size.value() == 0 ? Polynomial{} : Polynomial{{{}, size.value()}};
}

Size Sizes::intern(Polynomial terms) {
  std::ranges::sort(terms, comes_before);
  Polynomial merged;
  for (Term& term : terms) {
    if (merged.empty() || merged.back().atoms != term.atoms) {
      merged.push_back(std::move(term));
    } else {
      merged.back().coefficient = narrow(Wide{merged.back().coefficient} + term.coefficient);
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  if (merged.empty()) return 0;
  if (merged.back().atoms.empty()) return merged.back().coefficient;

  const auto [entry, is_new] = expression_ids_.emplace(merged, expressions_.size() + 1);
  if (is_new) {
    Range total{0, 0};
    for (const Term& term : merged) {
      Range part{term.coefficient, term.coefficient};
      for (const uint32_t id : term.atoms) part = product_of(part, atoms_[id].range);
      total = sum_of(total, part);
    }
    expressions_.push_back({std::move(merged), total});
  }
  Size size;
  size.expression_ = entry->second;
  return size;
}

Size Sizes::compound(Operation operation, Size left, Size right, Range range) {
  if (range.lowest == range.highest) return range.lowest;
  const size_t total = 1 + weight(left) + weight(right);
  if (total > max_weight) throw std::overflow_error("a size takes over 4096 operations to compute");
  const auto [entry, is_new] =
      compound_ids_.emplace(std::tuple(operation, left, right), atoms_.size());
  if (is_new) {
    atoms_.push_back(
        {.operation = operation, .left = left, .right = right, .range = range, .weight = total});
  }
  return size_of_atom(entry->second);
}

size_t Sizes::weight(Size size) const {
  size_t total = 0;
  for (const Term& term : polynomial(size)) {
    for (const uint32_t id : term.atoms) total += atoms_[id].weight;
  }
  return total;
}

Size Sizes::add(Size left, Size right) {
  if (left.is_static() && right.is_static()) return narrow(Wide{left.value()} + right.value());
  Polynomial sum = polynomial(left);
  for (Term& term : polynomial(right)) sum.push_back(std::move(term));
  return intern(std::move(sum));
}

Size Sizes::multiply(Size left, Size right) {
  if (left.is_static() && right.is_static()) return narrow(Wide{left.value()} * right.value());
  if (left == 0 || right == 0) return 0;
  if (left == 1 || right == 1) return left == 1 ? right : left;
  const Polynomial a = polynomial(left);
  const Polynomial b = polynomial(right);
  if (!left.is_static() && !right.is_static() &&
      (a.size() * b.size() > max_terms ||
       a.back().atoms.size() + b.back().atoms.size() > max_degree)) {
    return compound(Operation::multiply, std::min(left, right), std::max(left, right),
                    product_of(range(left), range(right)));
  }
  Polynomial result;
  for (const Term& x : a) {
    for (const Term& y : b) {
      Term& term = result.emplace_back(Term{{}, narrow(Wide{x.coefficient} * y.coefficient)});
      std::ranges::merge(x.atoms, y.atoms, std::back_inserter(term.atoms));
    }
  }
  return intern(std::move(result));
}

Size Sizes::product(std::span<const Size> factors) {
  Size result = 1;
  for (const Size factor : factors) result = multiply(result, factor);
  return result;
}

std::optional<Size> Sizes::divide_exactly(Size left, Size right) {
  const Term divisor = polynomial(right).back();
  Size quotient = 0;
  for (size_t step = 0; left != 0; ++step) {
    const Term lead = polynomial(left).back();
    if (step > max_terms || Wide{lead.coefficient} % divisor.coefficient != 0 ||
        !std::ranges::includes(lead.atoms, divisor.atoms)) {
      return std::nullopt;
    }
    Term term{{}, narrow(Wide{lead.coefficient} / divisor.coefficient)};
    std::ranges::set_difference(lead.atoms, divisor.atoms, std::back_inserter(term.atoms));
    const Size part = intern({std::move(term)});
    quotient = add(quotient, part);
    left = subtract(left, multiply(part, right));
  }
  return quotient;
}

Size Sizes::floor_divide_by_constant(Size left, int64_t divisor) {
  // Whole multiples of the divisor move out, and leave coefficients between 0 and the divisor.
  Polynomial whole;
  Polynomial rest;
  int64_t common = divisor;
  for (const Term& term : polynomial(left)) {
    const bool splits = term.atoms.empty() || term.coefficient % divisor == 0;
    const int64_t multiples = splits ? floor_of(term.coefficient, divisor) : 0;
    whole.push_back({term.atoms, multiples});
    rest.push_back({term.atoms, narrow(term.coefficient - (Wide{multiples} * divisor))});
    if (!term.atoms.empty()) common = std::gcd(common, rest.back().coefficient % divisor);
  }
  for (Term& term : rest) term.coefficient = floor_of(term.coefficient, common);
  divisor /= common;
  const Size outside = intern(std::move(whole));
  const Size inside = intern(std::move(rest));
  if (inside.is_static()) return outside;

  // (a // b + c) // d is (a + b*c) // (b*d).
  const int64_t shift = terms(inside).front().atoms.empty() ? terms(inside).front().coefficient : 0;
  const Atom* inner = lone_atom(subtract(inside, shift));
  if (inner != nullptr && inner->operation == Operation::floor_divide && inner->right.is_static() &&
      inner->right.value() > 0 && Wide{inner->right.value()} * divisor <= INT32_MAX) {
    const auto [numerator, step] = std::pair(inner->left, inner->right);
    return add(outside,
               floor_divide(add(numerator, multiply(step, shift)), multiply(step, divisor)));
  }
  return add(outside, compound(Operation::floor_divide, inside, divisor,
                               quotient_of(range(inside), {divisor, divisor})));
}

Size Sizes::floor_divide(Size left, Size right) {
  if (right.is_static()) {
    if (left.is_static() || right == 0) return floor_of(left.value(), right.value());
    if (right.value() < 0) return floor_divide(multiply(left, -1), multiply(right, -1));
    // -x // d is -((x + d - 1) // d), which is how rounding up is usually spelled.
    if (terms(left).back().coefficient < 0) {
      return multiply(floor_divide_by_constant(subtract(right.value() - 1, left), right.value()),
                      -1);
    }
    return floor_divide_by_constant(left, right.value());
  }
  if (const auto exact = divide_exactly(left, right)) return *exact;
  return compound(Operation::floor_divide, left, right, quotient_of(range(left), range(right)));
}

Size Sizes::ceil_divide(Size left, Size right) {
  return multiply(floor_divide(multiply(left, -1), right), -1);
}

Size Sizes::modulo(Size left, Size right) {
  if (right.is_static() && (left.is_static() || right == 0)) {
    return compute(Operation::modulo, left.value(), right.value());
  }
  if (right.is_static() && right.value() > 0) {
    Polynomial rest = polynomial(left);
    for (Term& term : rest) {
      if (term.atoms.empty() || term.coefficient % right.value() == 0) {
        term.coefficient = compute(Operation::modulo, term.coefficient, right.value());
      }
    }
    left = intern(std::move(rest));
  }
  if (divide_exactly(left, right)) return 0;
  if (range(left).lowest >= 0 && range(left).highest < range(right).lowest) return left;
  const Range divisor = range(right);
  if (divisor.lowest < 0) return compound(Operation::modulo, left, right, {});
  const int64_t highest = divisor.highest == greatest ? greatest : divisor.highest - 1;
  return compound(Operation::modulo, left, right, {0, highest});
}

Size Sizes::min(Size left, Size right) {
  if (known_less_equal(left, right)) return left;
  if (known_less_equal(right, left)) return right;
  const Range a = range(left);
  const Range b = range(right);
  return compound(Operation::min, std::min(left, right), std::max(left, right),
                  {std::min(a.lowest, b.lowest), std::min(a.highest, b.highest)});
}

Size Sizes::max(Size left, Size right) {
  if (known_less_equal(left, right)) return right;
  if (known_less_equal(right, left)) return left;
  const Range a = range(left);
  const Range b = range(right);
  return compound(Operation::max, std::min(left, right), std::max(left, right),
                  {std::max(a.lowest, b.lowest), std::max(a.highest, b.highest)});
}

Size Sizes::less(Size left, Size right) {
  if (known_less_equal(right, left)) return 0;
  if (range(left).highest < range(right).lowest) return 1;
  if (!left.is_static() && !right.is_static() && known_less_equal(add(left, 1), right)) return 1;
  if (left == 0 && range(right).lowest == 0 && range(right).highest == 1) return right;
  return compound(Operation::less, left, right, {0, 1});
}

Size Sizes::equal(Size left, Size right) {
  if (left == right) return 1;
  if (left.is_static()) std::swap(left, right);
  if (less(left, right) == 1 || less(right, left) == 1) return 0;
  if (right.is_static() && range(left).lowest == 0 && range(left).highest == 1)
    return right == 0 ? negate(left) : left;
  return compound(Operation::equal, left, right, {0, 1});
}

Size Sizes::apply(Operation operation, Size left, Size right) {
  // In the order of Operation.
  constexpr Size (Sizes::* functions[])(Size, Size) = {
      nullptr,     &Sizes::floor_divide, &Sizes::modulo, &Sizes::min,
      &Sizes::max, &Sizes::multiply,     &Sizes::less,   &Sizes::equal};
  return (this->*functions[static_cast<size_t>(operation)])(left, right);
}

Range Sizes::range(Size size) const {
  return size.is_static() ? Range{size.value(), size.value()}
                          : expressions_[size.expression_ - 1].range;
}

bool Sizes::known_less_equal(Size left, Size right) {
  if (left == right || range(left).highest <= range(right).lowest) return true;
  if (left.is_static() || right.is_static()) return false;
  if (range(subtract(right, left)).lowest >= 0) return true;
  const Atom* smaller = lone_atom(left);
  const Atom* larger = lone_atom(right);
  if (smaller != nullptr && smaller->operation == Operation::floor_divide) {
    return smaller->left == right && range(right).lowest >= 0 && range(smaller->right).lowest >= 0;
  }
  return (smaller != nullptr && smaller->operation == Operation::min &&
          (smaller->left == right || smaller->right == right)) ||
         (larger != nullptr && larger->operation == Operation::max &&
          (larger->left == left || larger->right == left));
}

std::optional<int64_t> Sizes::evaluate(Size size, const Assignment& assignment) const {
  if (size.is_static()) return size.value();
  const auto value_of = [&](const Atom& atom) -> std::optional<int64_t> {
    if (atom.operation == Operation::symbol) return assignment(atom);
    const auto left = evaluate(atom.left, assignment);
    const auto right = evaluate(atom.right, assignment);
    return left && right ? std::optional(compute(atom.operation, *left, *right)) : std::nullopt;
  };
  try {
    int64_t total = 0;
    for (const Term& term : terms(size)) {
      int64_t part = term.coefficient;
      for (const uint32_t id : term.atoms) {
        const auto factor = value_of(atoms_[id]);
        if (!factor) return std::nullopt;
        part = narrow(Wide{part} * *factor);
      }
      total = narrow(Wide{total} + part);
    }
    return total;
  } catch (const std::overflow_error&) {
    return std::nullopt;
  }
}

std::optional<int64_t> Sizes::hint(Size size) const {
  return evaluate(size, [](const Atom& symbol) { return symbol.hint; });
}

std::optional<Size> Sizes::substitute(Size size, const Replacement& replacement) {
  if (size.is_static()) return size;
  const auto replace = [&](uint32_t id) -> std::optional<Size> {
    if (atoms_[id].operation == Operation::symbol) return replacement(id);
    const auto left = substitute(atoms_[id].left, replacement);
    const auto right = substitute(atoms_[id].right, replacement);
    return left && right ? std::optional(apply(atoms_[id].operation, *left, *right)) : std::nullopt;
  };
  if (lone_atom(size) != nullptr) return replace(terms(size)[0].atoms[0]);
  Size total = 0;
  for (const Term& term : polynomial(size)) {
    Size part = term.coefficient;
    for (const uint32_t id : term.atoms) {
      const auto factor = replace(id);
      if (!factor) return std::nullopt;
      part = multiply(part, *factor);
    }
    total = add(total, part);
  }
  return total;
}

void Sizes::restrict(Size symbol, Range range) {
  Range& known = atoms_[terms(symbol)[0].atoms[0]].range;
  known = {std::max(known.lowest, range.lowest), std::min(known.highest, range.highest)};
  expressions_[symbol.expression_ - 1].range = known;
}

const Sizes::Atom* Sizes::lone_atom(Size size) const {
  if (size.is_static()) return nullptr;
  const Polynomial& all = terms(size);
  const bool is_lone = all.size() == 1 && all[0].coefficient == 1 && all[0].atoms.size() == 1;
  return is_lone ? &atoms_[all[0].atoms[0]] : nullptr;
}

const Sizes::Atom* Sizes::negated_atom(Size condition) const {
  if (condition.is_static()) return nullptr;
  const Polynomial& all = terms(condition);
  const bool fits = all.size() == 2 && all[0] == Term{{}, 1} && all[1].coefficient == -1 &&
                    all[1].atoms.size() == 1;
  return fits ? &atoms_[all[1].atoms[0]] : nullptr;
}

std::optional<uint32_t> Sizes::linear_symbol(Size size) const {
  if (size.is_static()) return std::nullopt;
  const Polynomial& all = terms(size);
  const bool is_linear = all.size() == (all[0].atoms.empty() ? 2 : 1) &&
                         all.back().atoms.size() == 1 &&
                         atoms_[all.back().atoms[0]].operation == Operation::symbol;
  return is_linear ? std::optional(all.back().atoms[0]) : std::nullopt;
}

std::vector<uint32_t> Sizes::symbols(Size size) const {
  std::vector<uint32_t> found;
  for (const Term& term : polynomial(size)) {
    for (const uint32_t id : term.atoms) {
      if (atoms_[id].operation == Operation::symbol) found.push_back(id);
      std::ranges::copy(symbols(atoms_[id].left), std::back_inserter(found));
      std::ranges::copy(symbols(atoms_[id].right), std::back_inserter(found));
    }
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

bool Sizes::only_from(Size size, Origin origin) const {
  return std::ranges::all_of(symbols(size),
                             [&](uint32_t id) { return atoms_[id].origin == origin; });
}

}  // namespace opweave::core
