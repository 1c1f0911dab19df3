// The four operations, remainders and powers.
#include "iteration.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// Whether `dtype` would spoil a number that PyTorch keeps in float32 beside a 16-bit tensor.
bool needs_float32(Value operand, DType dtype) {
  if (!is_half(dtype) || operand.rank() > 0 || operand.dtype() == dtype) return false;
  if (!operand.is_number() || !operand.is_constant()) return true;
  const double size = std::abs(operand.to_double());
  const FloatLimits range = limits(dtype);
  return size != 0 && std::isfinite(size) && (size < range.smallest_normal || size > range.largest);
}

Value combine(const Op& op, Value a, Value b, DType dtype) {
  const DType inner = needs_float32(a, dtype) || needs_float32(b, dtype) ? DType::float32 : dtype;
  return op(a.to(inner), b.to(inner)).to(dtype);
}

/// `a + alpha * b`, or the difference.
Value add_scaled(const Op& op, Value a, Value b, Value alpha) {
  const DType dtype = result_type({a, b});
  if (dtype == DType::boolean) {
    const Value term = b.to(dtype);
    return onnx::Or(a.to(dtype), alpha.is(1) ? term : onnx::And(term, alpha.to(dtype)));
  }
  if (alpha.is(1)) return b.is(0) ? a.to(dtype) : combine(op, a, b, dtype);
  const DType inner = widened(dtype);
  return op(a.to(inner), onnx::Mul(b.to(inner), alpha.to(inner))).to(dtype);
}

bool known_positive(Value number) {
  if (number.kind() == Kind::integer) return number.to_size().lowest() > 0;
  return number.is_number() && number.is_constant() && number.to_double() > 0;
}

/// Where C's remainder `rest` lacks the sign of the divisor, which Python's has.
Value has_wrong_sign(Value rest, Value divisor) {
  return known_positive(divisor) ? rest < 0 : rest * onnx::Sign(divisor.to(rest.dtype())) < 0;
}

Value floor_quotient(Value a, Value b) {
  const DType dtype = result_type({a, b});
  if (is_unsigned(dtype)) return onnx::Div(a.to(dtype), b.to(dtype));
  if (!is_floating(dtype)) {
    // In a narrower type the difference could wrap round.
    const Value x = a.to(dtype).to(DType::int64);
    const Value y = b.to(dtype).to(DType::int64);
    return onnx::Div(x - onnx::Mod(x, y), y).to(dtype);
  }
  // Flooring the rounded quotient would make 1 // 0.1 ten, where PyTorch and Python say nine.
  const Value x = a.to(widened(dtype));
  const Value y = b.to(widened(dtype));
  const Value rest = onnx::Mod(x, y, "fmod"_a = 1);
  const Value quotient = onnx::Round((x - rest) / y) - has_wrong_sign(rest, b).to(x.dtype());
  return (known_positive(b) ? quotient : aten::where(y == 0, x / y, quotient)).to(dtype);
}

}  // namespace

OPWEAVE_TRANSLATION(add) {
  return add_scaled(onnx::Add, ctx.argument("self"), ctx.argument("other"), ctx.scalar("alpha"));
}

OPWEAVE_TRANSLATION(sub) {
  return add_scaled(onnx::Sub, ctx.argument("self"), ctx.argument("other"), ctx.scalar("alpha"));
}

OPWEAVE_TRANSLATION(mul) {
  const Value a = ctx.argument("self");
  const Value b = ctx.argument("other");
  const DType dtype = result_type({a, b});
  if (a.is(1) || b.is(1)) return (b.is(1) ? a : b).to(dtype);
  return combine(dtype == DType::boolean ? onnx::And : onnx::Mul, a, b, dtype);
}

OPWEAVE_TRANSLATION(true_divide) {
  const Value a = ctx.argument("self");
  const Value b = ctx.argument("other");
  const DType dtype = floating(result_type({a, b}));
  return b.is(1) ? a.to(dtype) : combine(onnx::Div, a, b, dtype);
}

OPWEAVE_TRANSLATION(floor_divide) {
  return floor_quotient(ctx.argument("self"), ctx.argument("other"));
}

OPWEAVE_TRANSLATION(trunc_divide) {
  const Value a = ctx.argument("self");
  const Value b = ctx.argument("other");
  const DType dtype = result_type({a, b});
  const Value quotient = onnx::Div(a.to(widened(dtype)), b.to(widened(dtype)));
  // PyTorch rounds a 16-bit quotient first, unless the divisor is a single number.
  const bool single = b.is_number() || b.numel().is(1);
  return aten::trunc(single ? quotient : rounded_to(dtype, quotient)).to(dtype);
}

OPWEAVE_TRANSLATION(remainder) {
  const Value divisor = ctx.argument("other");
  const DType dtype = result_type({ctx.argument("self"), divisor});
  const Value a = ctx.argument("self").to(dtype);
  const Value b = divisor.to(dtype);
  if (!is_floating(dtype)) return onnx::Mod(a, b);
  const Value rest = onnx::Mod(a, b, "fmod"_a = 1);
  return aten::where(has_wrong_sign(rest, divisor), rest + b, rest);
}

OPWEAVE_TRANSLATION(pow) {
  const Value base = ctx.argument("self");
  const Value exponent = ctx.argument("exponent");
  const DType dtype = result_type({base, exponent});
  const Value x = base.to(dtype);
  if (exponent.is(1)) return x;
  if (dtype == DType::boolean) return x | ~exponent.to(dtype);
  if (exponent.is(0.5)) return aten::sqrt(x);
  if (exponent.is(-0.5)) return aten::rsqrt(x);
  if (exponent.is(-1) && is_floating(dtype)) return aten::reciprocal(x);
  return combine(onnx::Pow, base, exponent, dtype);
}

OPWEAVE_TRANSLATION(float_power) {
  const Value base = ctx.argument("self");
  const Value exponent = ctx.argument("exponent");
  const DType dtype = is_complex(base) || is_complex(exponent) ? DType::complex128 : DType::float64;
  return aten::pow(base.to(dtype), exponent.is_number() ? exponent : exponent.to(dtype));
}

OPWEAVE_TRANSLATION(gcd) {
  const Value pair = aten::broadcast_tensors({ctx.tensor("self"), ctx.tensor("other")});
  return loop(
      none, {aten::abs(pair[0]), aten::abs(pair[1])},
      [](Value /*index*/, const ValueList& state) -> ValueList {
        const Value done = state[1] == 0;
        return {aten::where(done, state[0], state[1]), state[0] % aten::where(done, 1, state[1])};
      },
      [](const ValueList& state) { return aten::any(state[1] != 0); })[0];
}

OPWEAVE_TRANSLATION(lerp) {
  const Value weight = ctx.argument("weight");
  const DType dtype = result_type({ctx.tensor("self"), ctx.tensor("end"), weight});
  const Value start = ctx.tensor("self").to(widened(dtype));
  const Value end = ctx.tensor("end").to(widened(dtype));
  const Value share = weight.to(widened(dtype));
  // Starting from the nearer end makes both ends exact.
  const Value forward = start + share * (end - start);
  const Value backward = end - (end - start) * (1 - share);
  if (weight.is_number() && weight.is_constant() && !is_complex(weight)) {
    return (std::abs(weight.to_double()) < 0.5 ? forward : backward).to(dtype);
  }
  return aten::where(aten::abs(share) < 0.5, forward, backward).to(dtype);
}
