// Rewrites of integer arithmetic and of bit operations.
#include "node.hpp"

namespace opweave::compat {
namespace {

Value powers_of_two(int64_t count) {
  Ints powers;
  for (const int64_t bit : iota(0, count)) powers.push_back(static_cast<int64_t>(1ULL << bit));
  return Value(powers).to(DType::int64);
}

/// The bits that two int64 tensors share, given that both fit in `width` bits and a sign.
Value common_bits(Value a, Value b, int64_t width) {
  for (const auto& [x, mask] : {std::pair{a, b}, std::pair{b, a}}) {
    const int64_t number = mask.rank() == 0 ? known_number(mask).value_or(-1).to_int() : -1;
    const bool is_low_bits = number >= 0 && number < INT64_MAX && (number & (number + 1)) == 0;
    if (is_low_bits) return Mod(x, number + 1);
  }
  const Value powers = powers_of_two(width);
  const auto sign_weight = static_cast<int64_t>(~0ULL << width);
  const auto sign = [](Value x) { return Less(x, 0).to(DType::int64); };
  const auto bits = [&](Value x) {
    return Mod(Div(column(Sub(x, Mul(sign(x), sign_weight))), powers), 2);
  };
  const Value shared = Mul(Mul(bits(a), bits(b)), powers);
  return Add(sum(shared, {shared.rank() - 1}), Mul(Mul(sign(a), sign(b)), sign_weight));
}

Value power_by_squaring(Value base, int64_t exponent) {
  if (exponent == 1) return base;
  const Value even = power_by_squaring(Mul(base, base), exponent / 2);
  return exponent % 2 == 0 ? even : Mul(even, base);
}

/// The same, for exponents that are known only at run time and not negative.
Value power_by_loop(Value base, Value exponent) {
  const Shape shape = broadcast_shape({base, exponent});
  const Value ones = filled(shape, 1, base.dtype());
  Subgraph body;
  body.scalar_input(DType::int64);
  body.scalar_input(DType::boolean);
  const Value result = body.input_like(ones);
  const Value square = body.input_like(base);
  const Value left = body.input_like(exponent);
  const Value half = Div(left, 2);
  const Value grown = Where(Equal(left, Add(half, half)), result, Mul(result, square));
  const Value going = Greater(sum(half.to(DType::float32), iota(0, half.rank())), 0);
  const Value graph = body.finish({going, grown.with_shape(shape), Mul(square, square), half});
  const Value trips = Value(63).to(DType::int64);
  return onnx::Loop
      .outputs(3)(trips, Value(true).to(DType::boolean), ones, base, exponent, "body"_a = graph)[0]
      .with_type_of(ones);
}

}  // namespace

OPWEAVE_TRANSLATION(mod_from_division) {
  const Value a = ctx.tensor("A");
  const Value b = ctx.tensor("B");
  const auto truncated = [&](Value x) { return Sub(x, Mul(Div(x, b), b)); };
  const Value rest = truncated(a);
  if (ctx.boolean("fmod") || is_unsigned(a.dtype())) return rest;
  // The product of two signs; floats keep those, and every opset compares them.
  const Value opposed = Less(Mul(rest.to(DType::float32), b.to(DType::float32)), 0);
  return Add(rest, Mul(opposed.to(a.dtype()), b));
}

OPWEAVE_TRANSLATION(bitwise_not_as_difference) {
  const Value x = ctx.tensor("X");
  if (x.dtype() == DType::boolean) return Not(x);
  return Sub(Value(-1).to(DType::int64).to(x.dtype()), x);
}

OPWEAVE_TRANSLATION(bitwise_from_arithmetic) {
  const DType dtype = ctx.tensor("A").dtype();
  const std::string_view name = ctx.name();
  if (dtype == DType::boolean) {
    const Op either = name == "BitwiseOr" ? Or : Xor;
    return (name == "BitwiseAnd" ? And : either)(ctx.tensor("A"), ctx.tensor("B"));
  }
  const Value a = ctx.tensor("A").to(DType::int64);
  const Value b = ctx.tensor("B").to(DType::int64);
  const Value both = common_bits(a, b, bit_width(dtype) < 64 ? bit_width(dtype) : 63);
  if (name == "BitwiseAnd") return both.to(dtype);
  const Value either = Add(Sub(a, both), b);
  return (name == "BitwiseOr" ? either : Sub(either, both)).to(dtype);
}

OPWEAVE_TRANSLATION(shift_as_product) {
  const Value x = ctx.tensor("X");
  const int64_t width = bit_width(x.dtype());
  const Value count = ctx.tensor("Y").to(DType::int64);
  const Value within = And(Greater(count, -1), Less(count, width)).to(DType::int64);
  const Value factor = gather(powers_of_two(width), Mul(count, within), 0);
  const DType wide = width < 64 ? DType::int64 : x.dtype();
  const Op shift = ctx.string("direction") == "LEFT" ? Mul : Div;
  require(is_unsigned(x.dtype()), "only unsigned integers are shifted");
  return Mul(shift(x.to(wide), factor.to(wide)), within.to(wide)).to(x.dtype());
}

OPWEAVE_TRANSLATION(integer_power) {
  const Value x = ctx.tensor("X");
  const Value y = ctx.tensor("Y");
  require(!is_floating(y.dtype()), "the exponent of an integer must be an integer");
  if (const Value number = known_number(y); y.rank() == 0 && !number.is_none()) {
    if (number.to_int() > 0) return power_by_squaring(x, number.to_int());
  }
  const Value base = x.to(DType::int64);
  const Value exponent = y.to(DType::int64);
  // Of the reciprocals, only those of 1 and -1 are not cut to 0.
  const Value kept = Or(Greater(exponent, -1), Equal(Abs(base), 1)).to(DType::int64);
  return Mul(power_by_loop(base, Abs(exponent)), kept).to(x.dtype());
}

}  // namespace opweave::compat
