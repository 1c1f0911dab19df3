// Integers that may be known only at run time, as interned polynomials.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace opweave::core {

/// A constant, or an expression of a Sizes table. Equal Sizes are equal at run time; unequal ones
/// may still turn out equal.
class Size {
 public:
  constexpr Size() = default;
  constexpr Size(int64_t constant) : constant_(constant) {}

  constexpr bool is_static() const { return expression_ == 0; }
  /// Only of a static size.
  constexpr int64_t value() const { return constant_; }
  constexpr auto operator<=>(const Size&) const = default;

 private:
  friend class Sizes;
  int64_t constant_ = 0;
  uint32_t expression_ = 0;
};

using Shape = std::vector<Size>;

/// Inclusive bounds. The limits of int64 stand for no bound.
struct Range {
  int64_t lowest = std::numeric_limits<int64_t>::min();
  int64_t highest = std::numeric_limits<int64_t>::max();
};

inline constexpr Range non_negative{.lowest = 0};
/// Beyond any real size: how slices say "to the end", and ranges that there is no bound.
inline constexpr int64_t endless = int64_t{1} << 62;

/// Owns the expressions of one program. Arithmetic rounds as Python's does, and throws
/// std::overflow_error on leaving int64 or dividing by zero.
class Sizes {
 public:
  enum class Origin : uint8_t {
    input,   // PyTorch's s0: follows from the sizes of the inputs
    data,    // PyTorch's u0, or an expression that we cannot read
    builder  // made while lowering, for a size that nothing is known of
  };
  enum class Operation : uint8_t { symbol, floor_divide, modulo, min, max, multiply, less, equal };

  /// A factor that a polynomial cannot see into.
  struct Atom {
    Operation operation = Operation::symbol;
    Size left = {}, right = {};
    Range range = {};
    /// How many operations it takes when written out, which bounds the work of walking it.
    size_t weight = 0;
    // Only of a symbol:
    std::string name = {};
    Origin origin = Origin::builder;
    std::optional<int64_t> hint = {};
    /// It came with a minimum of 2, which `range` does not show.
    bool was_taken_as_long = false;
  };
  struct Term {
    std::vector<uint32_t> atoms;
    int64_t coefficient = 0;
    auto operator<=>(const Term&) const = default;
  };
  using Polynomial = std::vector<Term>;

  /// The symbol of this name, made on first use. `hint` is its value in the example. PyTorch gives
  /// automatic axes a minimum of 2, but people run them at 1 and 0, so such a minimum is ignored.
  Size symbol(std::string_view name, Origin origin, Range range, std::optional<int64_t> hint = {});
  /// A new symbol, unrelated to any other.
  Size unknown(Range range = non_negative);

  Size add(Size left, Size right);
  Size subtract(Size left, Size right) { return add(left, multiply(right, -1)); }
  Size multiply(Size left, Size right);
  Size floor_divide(Size left, Size right);
  Size ceil_divide(Size left, Size right);
  Size modulo(Size left, Size right);
  Size min(Size left, Size right);
  Size max(Size left, Size right);
  Size product(std::span<const Size> factors);
  /// Conditions are sizes too: 1 where they hold, and else 0. `min` is their "and", `max` their
  /// "or".
  Size less(Size left, Size right);
  Size equal(Size left, Size right);
  Size negate(Size condition) { return subtract(1, condition); }
  Size apply(Operation operation, Size left, Size right);

  Range range(Size size) const;
  bool known_less_equal(Size left, Size right);

  using Assignment = std::function<std::optional<int64_t>(const Atom& symbol)>;
  /// The value when each symbol has the one assigned, or nothing if one has none.
  std::optional<int64_t> evaluate(Size size, const Assignment& assignment) const;
  /// The value in the example that the program was captured with.
  std::optional<int64_t> hint(Size size) const;

  using Replacement = std::function<std::optional<Size>(uint32_t symbol)>;
  /// The size with each symbol replaced, or nothing if one has no replacement.
  std::optional<Size> substitute(Size size, const Replacement& replacement);
  /// Adds to what is known of a lone symbol.
  void restrict(Size symbol, Range range);

  /// Such as "2*batch + 1".
  std::string format(Size size) const;
  /// Such as "batch <= 16".
  std::string format_condition(Size condition) const;
  /// Makes `format` show this name for the size, alone or within another.
  void set_name(Size size, std::string name);

  /// The terms of a size that is not static, the constant one first.
  const Polynomial& terms(Size size) const { return expressions_[size.expression_ - 1].terms; }
  const Atom& atom(uint32_t id) const { return atoms_[id]; }
  Size size_of_atom(uint32_t id) { return intern({{{id}, 1}}); }
  /// The atom that `size` consists of, if it is just that.
  const Atom* lone_atom(Size size) const;
  /// The atom that `condition` is the negation of, if it is just that.
  const Atom* negated_atom(Size condition) const;
  /// The x of a size a*x + b.
  std::optional<uint32_t> linear_symbol(Size size) const;
  /// Every symbol within `size`.
  std::vector<uint32_t> symbols(Size size) const;
  /// Whether every symbol within `size` has this origin.
  bool only_from(Size size, Origin origin) const;

 private:
  struct Expression {
    Polynomial terms;
    Range range;
  };

  Polynomial polynomial(Size size) const;
  size_t weight(Size size) const;
  Size intern(Polynomial terms);
  Size compound(Operation operation, Size left, Size right, Range range);
  std::optional<Size> divide_exactly(Size left, Size right);
  Size floor_divide_by_constant(Size left, int64_t divisor);
  std::string format_atom(uint32_t id, bool as_factor) const;
  std::string format_comparison(const Atom& atom, bool is_negated) const;

  std::vector<Atom> atoms_;
  std::vector<Expression> expressions_;
  std::map<Polynomial, uint32_t> expression_ids_;
  std::map<std::string, uint32_t, std::less<>> symbol_ids_;
  std::map<std::tuple<Operation, Size, Size>, uint32_t> compound_ids_;
  std::map<Size, std::string> names_;
};

}  // namespace opweave::core
