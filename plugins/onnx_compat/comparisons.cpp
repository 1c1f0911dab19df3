// Rewrites of the nodes that compare or order elements.
#include "node.hpp"

namespace opweave::compat {
namespace {

Value is_not_nan(Value x) { return Or(Greater(x, 0), Less(x, 1)); }

}  // namespace

OPWEAVE_TRANSLATION(compare_or_equal) {
  const Value a = ctx.tensor("A");
  const Value b = ctx.tensor("B");
  const bool greater = ctx.name() == "GreaterOrEqual";
  if (!is_floating(a.dtype())) return Not((greater ? Less : Greater)(a, b));
  return Or((greater ? Greater : Less)(a, b), Equal(a, b));
}

OPWEAVE_TRANSLATION(equal_by_order) {
  const Value a = ctx.tensor("A");
  const Value b = ctx.tensor("B");
  if (a.dtype() == DType::boolean) return Not(Xor(a, b));
  const Value tied = Not(Or(Less(a, b), Greater(a, b)));
  return is_floating(a.dtype()) ? And(tied, And(is_not_nan(a), is_not_nan(b))) : tied;
}

// Rounding keeps the order but may tie, and the difference may overflow but not in a tie.
OPWEAVE_TRANSLATION(compare_ints_as_floats) {
  const bool less = ctx.name() == "Less";
  const Value a = ctx.tensor(less ? "A" : "B");
  const Value b = ctx.tensor(less ? "B" : "A");
  const Value rough_a = a.to(DType::float32);
  const Value rough_b = b.to(DType::float32);
  for (const Value side : {a, b}) {
    const Value number = known_number(side);
    const bool is_small = !number.is_none() && number.to_int() / (1 << 23) == 0;
    if (is_small) return Less(rough_a, rough_b);
  }
  const Value by_difference = Less(Sub(a, b).to(DType::float32), 0);
  return Or(Less(rough_a, rough_b), And(Not(Less(rough_b, rough_a)), by_difference));
}

OPWEAVE_TRANSLATION(is_inf_by_order) {
  const Value x = ctx.tensor("X").to(accumulator(ctx.tensor("X").dtype()));
  const double largest = x.dtype() == DType::float64 ? std::numeric_limits<double>::max()
                                                     : std::numeric_limits<float>::max();
  const Value above = Greater(x, ctx.boolean("detect_positive") ? largest : infinity);
  return ctx.boolean("detect_negative") ? Or(above, Less(x, -largest)) : above;
}

OPWEAVE_TRANSLATION(extremum_by_choice) {
  const ValueList inputs = ctx.list("data_0");
  const bool greatest = ctx.name() == "Max";
  Value best = inputs[0];
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (best.dtype() == DType::boolean) {
      best = (greatest ? Or : And)(best, inputs[i]);
      continue;
    }
    Value wins = (greatest ? Greater : Less)(inputs[i], best);
    if (is_floating(best.dtype()) && !assumes_finite()) wins = Or(wins, onnx::IsNaN(inputs[i]));
    best = Where(wins, inputs[i], best);
  }
  return best;
}

OPWEAVE_TRANSLATION(clip_with_attributes) {
  const auto bound = [&](const char* name, double otherwise) {
    if (!ctx.has(name)) return otherwise;
    const double number = constants_in(ctx.tensor(name), "a bound")[0].to_double();
    require(static_cast<float>(number) == number, "this opset's Clip takes float32 bounds");
    return number;
  };
  const double low = bound("min", -infinity);
  const double high = bound("max", infinity);
  require(low <= high, "this opset's Clip needs its bounds in order");
  return onnx::Clip.exact()(ctx.tensor("input"), "min"_a = low, "max"_a = high);
}

OPWEAVE_TRANSLATION(clip_as_max_and_min) {
  Value x = ctx.tensor("input");
  if (ctx.has("min") && !known_number(ctx.tensor("min")).is(-infinity))
    x = Max(x, ctx.tensor("min"));
  if (ctx.has("max") && !known_number(ctx.tensor("max")).is(infinity))
    x = Min(x, ctx.tensor("max"));
  return x;
}

OPWEAVE_TRANSLATION(sign_by_order) {
  const Value x = ctx.tensor("input");
  const Value sign = Sub(Greater(x, 0).to(x.dtype()), Less(x, 0).to(x.dtype()));
  return is_floating(x.dtype()) && !assumes_finite() ? Where(onnx::IsNaN(x), x, sign) : sign;
}

OPWEAVE_TRANSLATION(logic_from_arithmetic) {
  const Value a = ctx.argument(size_t{0}).to(any_float());
  if (ctx.name() == "Not") return Sub(1, a).to(DType::boolean);
  const Op either = ctx.name() == "Or" ? Add : Sub;
  return (ctx.name() == "And" ? Mul : either)(a, ctx.tensor("B").to(any_float()))
      .to(DType::boolean);
}

}  // namespace opweave::compat
