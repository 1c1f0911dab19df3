// Python's arithmetic on numbers. Constants fold, ints stay symbolic where Size can express the
// result, and the rest is computed on tensors of rank 0.
#include "numeric.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

bool is_float(Value number) { return number.kind() == Kind::floating; }

/// One of OPWEAVE_SIZE_*, on ints and bools.
Value symbolic(int32_t operation, Value a, Value b) {
  return Value::from_handle(
      detail::host->size_arithmetic(detail::call, operation, a.handle(), b.handle()));
}

Size as_size(Value number) { return symbolic(OPWEAVE_SIZE_ADD, number, 0).to_size(); }

Value negated(Value condition) { return symbolic(OPWEAVE_SIZE_EQUAL, condition, 0); }

Value as_float(Value number) {
  return number.is_constant() ? Value(number.to_double()) : number.to(DType::float64).item();
}

/// The arguments `a` and `b`.
struct Operands {
  explicit Operands(const Context& ctx) : a(ctx.scalar("a")), b(ctx.scalar("b")) {}

  bool integral() const { return !is_float(a) && !is_float(b); }
  bool boolean() const { return is_bool(a) && is_bool(b); }
  bool constant() const { return a.is_constant() && b.is_constant(); }
  Value at_run_time(const Op& op, DType dtype) const { return op(a.to(dtype), b.to(dtype)).item(); }
  Value at_run_time(const Op& op) const {
    return at_run_time(op, integral() ? DType::int64 : DType::float64);
  }

  Value a;
  Value b;
};

/// `apply` serves both sizes and constant floats.
template <class Function>
Value arithmetic(const Context& ctx, const Op& op, const Function& apply) {
  const Operands given(ctx);
  if (given.integral()) return apply(as_size(given.a), as_size(given.b));
  if (given.constant()) return apply(given.a.to_double(), given.b.to_double());
  return given.at_run_time(op);
}

/// Gives `less`, `same` or `more`, by the order of the two.
Value compare(const Context& ctx, const Op& op, bool less, bool same, bool more) {
  const Operands given(ctx);
  if (given.integral()) {
    // One of the three orders gives another answer than the other two.
    const Value odd = less == more   ? symbolic(OPWEAVE_SIZE_EQUAL, given.a, given.b)
                      : less == same ? symbolic(OPWEAVE_SIZE_LESS, given.b, given.a)
                                     : symbolic(OPWEAVE_SIZE_LESS, given.a, given.b);
    return (less == more ? less : same) ? negated(odd) : odd;
  }
  if (given.constant()) {
    const double a = given.a.to_double();
    const double b = given.b.to_double();
    if (a == b) return same;
    return std::isnan(a) || std::isnan(b) ? less && more : (a < b ? less : more);
  }
  return given.at_run_time(op);
}

template <class Function>
Value bitwise(const Context& ctx, const Op& op, const Function& apply) {
  const Operands given(ctx);
  if (!given.constant()) {
    return given.at_run_time(op, given.boolean() ? DType::boolean : DType::int64);
  }
  const int64_t bits = apply(given.a.to_int(), given.b.to_int());
  return given.boolean() ? Value(bits != 0) : Value(bits);
}

/// 2 to the power `b`, if that is a constant that fits.
std::optional<Size> shift_factor(const Operands& given) {
  if (!given.b.is_constant() || given.b.to_int() < 0 || given.b.to_int() > 62) return std::nullopt;
  return Size(int64_t{1} << given.b.to_int());
}

Value to_int(Value number, const Op& op, double (*fold)(double)) {
  if (!is_float(number)) return as_size(number);
  if (!number.is_constant()) return op(number.to(DType::float64)).to(DType::int64).item();
  const double whole = fold(number.to_double());
  require(std::abs(whole) < 0x1p63, "the number does not fit into int64");
  return static_cast<int64_t>(whole);
}

double python_modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

}  // namespace

OPWEAVE_TRANSLATION(number_add) {
  return arithmetic(ctx, aten::add, [](auto a, auto b) { return a + b; });
}
OPWEAVE_TRANSLATION(number_sub) {
  return arithmetic(ctx, aten::sub, [](auto a, auto b) { return a - b; });
}
OPWEAVE_TRANSLATION(number_mul) {
  return arithmetic(ctx, aten::mul, [](auto a, auto b) { return a * b; });
}
OPWEAVE_TRANSLATION(number_max) {
  return arithmetic(ctx, aten::maximum, [](auto a, auto b) {
    using std::max;
    return max(a, b);
  });
}
OPWEAVE_TRANSLATION(number_min) {
  return arithmetic(ctx, aten::minimum, [](auto a, auto b) {
    using std::min;
    return min(a, b);
  });
}

OPWEAVE_TRANSLATION(number_truediv) {
  const Operands given(ctx);
  if (given.constant()) return given.a.to_double() / given.b.to_double();
  return given.at_run_time(aten::div, DType::float64);
}

OPWEAVE_TRANSLATION(number_floordiv) {
  const Operands given(ctx);
  if (given.integral()) return as_size(given.a) / as_size(given.b);
  if (!given.constant()) return given.at_run_time(aten::floor_divide);
  const double a = given.a.to_double();
  const double b = given.b.to_double();
  return std::round((a - python_modulo(a, b)) / b);
}

OPWEAVE_TRANSLATION(number_mod) {
  const Operands given(ctx);
  if (given.integral()) return as_size(given.a) % as_size(given.b);
  if (given.constant()) return python_modulo(given.a.to_double(), given.b.to_double());
  return given.at_run_time(aten::remainder);
}

OPWEAVE_TRANSLATION(number_pow) {
  const Operands given(ctx);
  if (given.integral() && as_size(given.b).highest() >= 0) {
    const Size exponent = as_size(given.b);
    require(exponent.lowest() >= 0, "an int to a power that may be negative has no fixed type");
    if (!exponent.is_static() || exponent.lowest() > 64) {
      return aten::pow(given.a, given.b.to(DType::int64)).item();
    }
    return product(Shape(exponent.lowest(), as_size(given.a)));
  }
  if (given.constant()) return std::pow(given.a.to_double(), given.b.to_double());
  return aten::pow(given.a.to(DType::float64), given.b).item();
}

OPWEAVE_TRANSLATION(number_neg) { return ctx.scalar("a") * -1; }

OPWEAVE_TRANSLATION(number_abs) {
  const Value a = ctx.scalar("a");
  if (!is_float(a)) return max(as_size(a), -as_size(a));
  return a.is_constant() ? Value(std::abs(a.to_double())) : aten::abs(a.to(DType::float64)).item();
}

OPWEAVE_TRANSLATION(number_sum) {
  Size total = 0;
  for (const Value term : ctx.list("terms")) total = total + as_size(term);
  return total;
}

OPWEAVE_TRANSLATION(number_eq) { return compare(ctx, aten::eq, false, true, false); }
OPWEAVE_TRANSLATION(number_ne) { return compare(ctx, aten::ne, true, false, true); }
OPWEAVE_TRANSLATION(number_lt) { return compare(ctx, aten::lt, true, false, false); }
OPWEAVE_TRANSLATION(number_le) { return compare(ctx, aten::le, true, true, false); }
OPWEAVE_TRANSLATION(number_gt) { return compare(ctx, aten::gt, false, false, true); }
OPWEAVE_TRANSLATION(number_ge) { return compare(ctx, aten::ge, false, true, true); }

OPWEAVE_TRANSLATION(number_and) {
  if (const Operands given(ctx); given.boolean())
    return min(as_size(given.a), as_size(given.b)) > 0;
  return bitwise(ctx, aten::bitwise_and, [](int64_t a, int64_t b) { return a & b; });
}
OPWEAVE_TRANSLATION(number_or) {
  if (const Operands given(ctx); given.boolean())
    return max(as_size(given.a), as_size(given.b)) > 0;
  return bitwise(ctx, aten::bitwise_or, [](int64_t a, int64_t b) { return a | b; });
}
OPWEAVE_TRANSLATION(number_xor) {
  return bitwise(ctx, aten::bitwise_xor, [](int64_t a, int64_t b) { return a ^ b; });
}

OPWEAVE_TRANSLATION(number_lshift) {
  const Operands given(ctx);
  if (const auto factor = shift_factor(given)) return as_size(given.a) * *factor;
  return given.at_run_time(aten::bitwise_left_shift);
}

OPWEAVE_TRANSLATION(number_rshift) {
  const Operands given(ctx);
  if (const auto factor = shift_factor(given)) return as_size(given.a) / *factor;
  return given.at_run_time(aten::bitwise_right_shift);
}

OPWEAVE_TRANSLATION(number_not) {
  const Value a = ctx.scalar("a");
  return is_float(a) ? a == 0.0 : negated(a);
}

OPWEAVE_TRANSLATION(number_choice) {
  const Value condition = ctx.scalar("condition");
  const Operands given(ctx);
  if (condition.is_constant()) return condition.to_bool() ? given.a : given.b;
  const DType number = given.integral() ? DType::int64 : DType::float64;
  const DType dtype = given.boolean() ? DType::boolean : number;
  return onnx::Where(condition.to(DType::boolean), given.a.to(dtype), given.b.to(dtype)).item();
}

OPWEAVE_TRANSLATION(number_float) { return as_float(ctx.scalar("a")); }
OPWEAVE_TRANSLATION(number_floor) { return to_int(ctx.scalar("a"), aten::floor, std::floor); }
OPWEAVE_TRANSLATION(number_ceil) { return to_int(ctx.scalar("a"), aten::ceil, std::ceil); }
// The cast alone rounds toward zero.
OPWEAVE_TRANSLATION(number_trunc) { return to_int(ctx.scalar("a"), onnx::Identity, std::trunc); }

OPWEAVE_TRANSLATION(number_round) {
  const Value a = ctx.scalar("a");
  if (!ctx.has("ndigits")) return to_int(a, aten::round, std::nearbyint);
  const int64_t digits = ctx.integer("ndigits");
  if (!is_float(a) && digits >= 0) return as_size(a);
  const Value x = a.to(DType::float64);
  if (digits <= 0) return aten::round(x, "decimals"_a = digits).to(a.dtype()).item();
  require(digits <= 11, "a float can be rounded to at most 11 digits");
  // Python rounds the exact product, so a tie that only the multiplication made is none. The
  // product's error is found from two halves of x, each of whose products is exact.
  const double scale = std::pow(10.0, static_cast<double>(digits));
  const Value scaled = x * scale;
  const Value spread = x * (0x1p27 + 1);
  const Value high = spread - (spread - x);
  const Value error = (high * scale - scaled) + (x - high) * scale;
  const Value tie = aten::abs(aten::round(scaled) - scaled) == 0.5;
  return (aten::round(aten::where(tie, scaled + aten::sign(error) / 2, scaled)) / scale).item();
}

OPWEAVE_TRANSLATION(number_function) {
  struct Function {
    std::string_view name;
    Op op;
    double (*fold)(double);
  };
  static const Function functions[] = {
      {"sym_acos", aten::acos, std::acos}, {"sym_asin", aten::asin, std::asin},
      {"sym_atan", aten::atan, std::atan}, {"sym_cos", aten::cos, std::cos},
      {"sym_cosh", aten::cosh, std::cosh}, {"sym_sin", aten::sin, std::sin},
      {"sym_sinh", aten::sinh, std::sinh}, {"sym_sqrt", aten::sqrt, std::sqrt},
      {"sym_tan", aten::tan, std::tan},    {"sym_tanh", aten::tanh, std::tanh},
      {"sym_log2", aten::log2, std::log2},
  };
  const Value a = ctx.scalar("a");
  for (const Function& function : functions) {
    if (function.name != ctx.name()) continue;
    if (a.is_constant()) return function.fold(a.to_double());
    return function.op(a.to(DType::float64)).item();
  }
  return ctx.decline("this is no function of one float");
}
