// Sorting, and the statistics that follow from order.
#include "ordering.hpp"
#include "reduction.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

Value take(Value x, Value places, Axis axis) {
  return onnx::GatherElements(x, places, "axis"_a = axis);
}

/// Picks one of each row's elements. `place_in` gets the sorted rows, and keeps their axis.
template <class Function>
Result pick_from_sorted(const Context& ctx, const Function& place_in) {
  const Value given = ctx.tensor("self");
  const Shape shape = Reduction(ctx, given).result_shape();
  if (given.rank() == 0) return {given, Value(0).to(DType::int64)};
  if (known_empty(given)) {
    require(ctx.has("dim") || is_real_floating(given), "an empty tensor has no such element");
    const Value nothing = is_real_floating(given) ? Value(not_a_number) : Value(0);
    return {filled(shape, nothing, given.dtype()), filled(shape, 0, DType::int64)};
  }
  Value x = ctx.has("dim") ? given : aten::reshape(given, {given.numel()});
  if (!ctx.has("dim") && is_real_floating(x) && x.size(0).lowest() <= 0) {
    // A tensor that turns out to be empty gives NaN.
    x = aten::cat({x, filled({1 - min(x.size(0), 1)}, not_a_number, x.dtype())});
  }
  const Axis axis = ctx.has("dim") ? ctx.axis("dim", x) : 0;
  const Ranked rows = sorted(x, axis);
  const Shape kept = Reduction(x, {axis}, true).result_shape();
  const Value place = aten::expand(place_in(rows.values, axis).to(DType::int64), kept);
  return {aten::reshape(take(rows.values, place, axis), shape),
          aten::reshape(take(rows.indices, place, axis), shape)};
}

Value count_numbers(Value rows, Axis axis) {
  if (may_hold_nan(rows)) return aten::sum(rows == rows, {axis}, true);
  return filled(Reduction(rows, {axis}, true).result_shape(), rows.size(axis), DType::int64);
}

Result median(const Context& ctx, bool skip_nan) {
  const Result found = pick_from_sorted(ctx, [&](Value rows, Axis axis) -> Value {
    const Size length = rows.size(axis);
    if (!may_hold_nan(rows)) return (length - 1) / 2;
    const Value numbers = count_numbers(rows, axis);
    // NaNs are sorted last, so the first of them follows the numbers.
    if (!skip_nan) return aten::where(numbers < length, numbers, (length - 1) / 2);
    return onnx::Div(aten::where(numbers == 0, length, numbers) - 1, 2);
  });
  return ctx.has("dim") ? found : Result(found.value[0]);
}

Value quantile(const Context& ctx, bool skip_nan) {
  const Value x = ctx.tensor("self");
  const Value q = ctx.argument("q").to(x.dtype());
  const bool flat = !ctx.has("dim") || x.rank() == 0;
  const Value lined =
      flat ? aten::reshape(x, {x.numel()}) : aten::movedim(x, ctx.integer("dim"), -1);
  const Axis axis = lined.rank() - 1;
  const Value rows = sorted(lined, axis).values;
  const Value last = Value(rows.size(axis) - 1).to(x.dtype());
  const Value numbers = count_numbers(rows, axis).to(x.dtype());
  const Value shares = aten::reshape(q, {q.numel()});
  const Value ranks = skip_nan ? aten::clamp_min(shares * (numbers - 1), 0)
                               : aten::where(numbers <= last, last, shares * last);
  const auto at = [&](Value rank) { return take(rows, rank.to(DType::int64), axis); };

  const std::string method = ctx.string("interpolation");
  Value result = at(method == "nearest" ? aten::round(ranks)
                                        : (method == "higher" ? aten::ceil : aten::floor)(ranks));
  if (method == "linear" || method == "midpoint") {
    const Value weight = method == "linear" ? ranks - aten::floor(ranks) : Value(0.5);
    result = aten::lerp(result, at(aten::ceil(ranks)), weight);
  }
  return aten::reshape(aten::movedim(result, -1, 0),
                       joined(q.shape(), Reduction(ctx, x).result_shape()));
}

}  // namespace

OPWEAVE_TRANSLATION(topk) {
  const Value x = ctx.tensor("self");
  const Ranked found = top(x, ctx.size("k"), ctx.axis("dim", x), ctx.boolean("largest"));
  return {found.values, found.indices};
}

OPWEAVE_TRANSLATION(kthvalue) {
  return pick_from_sorted(
      ctx, [&](Value /*rows*/, Axis /*axis*/) -> Value { return ctx.size("k") - 1; });
}

OPWEAVE_TRANSLATION(median) { return median(ctx, false); }
OPWEAVE_TRANSLATION(nanmedian) { return median(ctx, true); }
OPWEAVE_TRANSLATION(quantile) { return quantile(ctx, false); }
OPWEAVE_TRANSLATION(nanquantile) { return quantile(ctx, true); }

OPWEAVE_TRANSLATION(mode) {
  // The last element of the first longest run of equal ones.
  return pick_from_sorted(ctx, [](Value rows, Axis axis) {
    const Value previous =
        onnx::Gather(rows, aten::clamp_min(positions(rows.size(axis)) - 1, 0), "axis"_a = axis);
    const Value places = along(positions(rows.size(axis)), axis, rows.rank());
    const Value starts = aten::cummax(aten::where(rows == previous, 0, places), axis)[0];
    return aten::argmax(places - starts, axis, true);
  });
}

OPWEAVE_TRANSLATION(sort) {
  const Value x = ctx.tensor("self");
  const Axis axis = ctx.axis("dim", x);
  const Ranked found = top(x, x.size(axis), axis, ctx.boolean("descending"));
  return {found.values, found.indices};
}
