// Finite differences and the trapezoid rule.
#include "numeric.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

Value without_first(Value x, int64_t dim) { return aten::slice(x, dim, 1); }
Value without_last(Value x, int64_t dim) { return aten::slice(x, dim, 0, -1); }

Value differences(Value x, int64_t dim) {
  const Value later = without_first(x, dim);
  return is_bool(x) ? later ^ without_last(x, dim) : later - without_last(x, dim);
}

/// The derivative along `axis`; `spacing` is one step, or a vector of coordinates.
Value derivative(Value f, Value spacing, Axis axis, int64_t edge_order) {
  const auto part = [&](Value x, int64_t start, Value end) {
    return aten::slice(x, axis - f.rank(), start, end);
  };
  const auto at = [&](Value x, int64_t place) {
    return part(x, place, place == -1 ? none : Value(place + 1));
  };
  if (spacing.rank() == 0) {
    const Value middle = (part(f, 2, none) - part(f, 0, -2)) / spacing / 2;
    if (edge_order == 1) {
      return aten::cat({(at(f, 1) - at(f, 0)) / spacing, middle, (at(f, -1) - at(f, -2)) / spacing},
                       axis);
    }
    return aten::cat({(-1.5 * at(f, 0) + 2 * at(f, 1) - 0.5 * at(f, 2)) / spacing, middle,
                      (0.5 * at(f, -3) - 2 * at(f, -2) + 1.5 * at(f, -1)) / spacing},
                     axis);
  }
  // The slope of the parabola through three neighbours, from divided differences.
  const Value steps = along(differences(spacing, 0), axis, f.rank());
  const Value slopes = differences(f, axis) / steps;
  const Value bends = differences(slopes, axis) / (part(steps, 0, -1) + part(steps, 1, none));
  const Value middle = part(slopes, 0, -1) + bends * part(steps, 0, -1);
  if (edge_order == 1) return aten::cat({at(slopes, 0), middle, at(slopes, -1)}, axis);
  return aten::cat({at(slopes, 0) - at(bends, 0) * at(steps, 0), middle,
                    at(slopes, -1) + at(bends, -1) * at(steps, -1)},
                   axis);
}

/// Twice the area of each strip, and the dim, counted from the end, along which they lie.
std::pair<Value, int64_t> doubled_strips(const Context& ctx) {
  const Value y = ctx.tensor("y");
  const Axis axis = ctx.axis("dim", y);
  const int64_t dim = axis - y.rank();
  const Value heights = without_last(y, dim) + without_first(y, dim);
  if (!ctx.has("x")) return {heights * ctx.scalar("dx"), dim};
  Value x = ctx.tensor("x");
  if (x.rank() == 1) x = along(x, axis, y.rank());
  x = aten::reshape(x, joined(Shape(std::max<int64_t>(y.rank() - x.rank(), 0), 1), x.shape()));
  return {heights * differences(x, ctx.integer("dim")), ctx.integer("dim")};
}

}  // namespace

OPWEAVE_TRANSLATION(diff) {
  Value x = ctx.tensor("self");
  const Axis axis = ctx.axis("dim", x);
  const int64_t order = ctx.integer("n");
  if (order == 0) return x;
  ValueList pieces{x};
  if (ctx.has("prepend")) pieces.insert(pieces.begin(), ctx.tensor("prepend"));
  if (ctx.has("append")) pieces.push_back(ctx.tensor("append"));
  if (pieces.size() > 1) x = aten::cat(pieces, axis);
  for (int64_t i = 0; i < order && !x.size(axis).is(0); ++i) x = differences(x, axis);
  return x;
}

OPWEAVE_TRANSLATION(gradient) {
  const Value f = ctx.tensor("self");
  const Ints axes = ctx.has("dim") ? ctx.axes("dim", f) : iota(0, f.rank());
  const Value spacing = ctx.optional("spacing").value_or(1);
  ValueList derivatives;
  for (const Axis axis : axes) {
    const Value own = spacing.is_list() ? spacing[std::ssize(derivatives)] : spacing;
    derivatives.push_back(derivative(f, own, axis, ctx.integer("edge_order")));
  }
  return derivatives;
}

OPWEAVE_TRANSLATION(trapezoid) {
  const auto [strips, dim] = doubled_strips(ctx);
  const Value y = ctx.tensor("y");
  // With no samples at all, PyTorch keeps an integer dtype.
  if (y.size(ctx.integer("dim")).is(0))
    return aten::sum(y, {ctx.integer("dim")}, "dtype"_a = y.dtype());
  return aten::sum(strips, {dim}) / 2.0;
}

OPWEAVE_TRANSLATION(cumulative_trapezoid) {
  const auto [strips, dim] = doubled_strips(ctx);
  return aten::cumsum(strips, dim) / 2.0;
}
