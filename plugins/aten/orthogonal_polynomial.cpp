// The classical orthogonal polynomials, by their recurrences.
#include "iteration.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// The polynomial of degree k + 1, from k and those of the degrees k and k - 1.
using Recurrence = std::function<Value(Value k, Value current, Value previous)>;

/// Degrees are rounded toward zero; a negative one gives zero, and one above `highest` NaN.
Value by_recurrence(const Context& ctx, Value linear, const Recurrence& next,
                    double highest = infinity) {
  const Value degree = aten::trunc(ctx.tensor("n"));
  const Shape shape = broadcast(linear.shape(), degree.shape());
  const Value ones = filled(shape, 1, linear.dtype());
  if (known_empty(ones)) return ones;
  const Value wanted = aten::where((degree > 0) & (degree < highest + 1), degree, 0);
  const Size steps = max(aten::amax(wanted.to(DType::int64)).item().to_size(), 1) - 1;
  const Value result =
      repeat(steps, 8, {aten::expand(linear, shape), ones},
             [&](Value index, const ValueList& state) -> ValueList {
               const Value k = (index + 1).to(linear.dtype());
               return {aten::where(k < degree, next(k, state[0], state[1]), state[0]), state[0]};
             })[0];
  return aten::where(degree > 0, aten::where(degree > highest, not_a_number, result), degree == 0);
}

}  // namespace

OPWEAVE_TRANSLATION(chebyshev_polynomial) {
  const Value given = ctx.tensor("x");
  const Value x = ctx.name().starts_with("special_shifted") ? given + given - 1 : given;
  const char kind = ctx.name().back();
  Value linear = kind == 't' ? x : x + x;
  if (kind == 'v' || kind == 'w') linear = linear + (kind == 'v' ? -1 : 1);
  return by_recurrence(ctx, linear, [&](Value /*k*/, Value current, Value previous) {
    return (x + x) * current - previous;
  });
}

OPWEAVE_TRANSLATION(hermite_polynomial) {
  const Value x = ctx.tensor("x");
  const int scale = ctx.name().ends_with("he") ? 1 : 2;
  const auto next = [&](Value k, Value current, Value previous) {
    return (x * current - k * previous) * scale;
  };
  return by_recurrence(ctx, x * scale, next, x.dtype() == DType::float64 ? 512 : 128);
}

OPWEAVE_TRANSLATION(laguerre_polynomial) {
  const Value x = ctx.tensor("x");
  return by_recurrence(ctx, 1 - x, [&](Value k, Value current, Value previous) {
    return ((k + k + (1 - x)) * current - k * previous) / (k + 1);
  });
}

OPWEAVE_TRANSLATION(legendre_polynomial) {
  const Value x = ctx.tensor("x");
  return by_recurrence(ctx, x, [&](Value k, Value current, Value previous) {
    return ((k + k + 1) * x * current - k * previous) / (k + 1);
  });
}
