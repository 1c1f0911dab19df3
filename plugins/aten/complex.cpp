// Complex tensors: their parts, and arithmetic on them.
#include "numeric.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// Two arguments, of which one at least is complex. A real one stays real, in the common precision.
std::pair<Value, Value> operands(const Context& ctx) {
  const Value a = ctx.argument(0);
  const Value b = ctx.argument(1);
  const DType dtype = result_type({a, b});
  require(is_complex(dtype), "no operand is complex");
  const auto cast = [&](Value x) { return x.to(is_complex(x) ? dtype : real_dtype(dtype)); };
  return {cast(a), cast(b)};
}

Value as_complex(Value x) { return x.to(complex_dtype(x.dtype())); }

Value partwise(const Context& ctx, const Op& op) {
  const auto [first, second] = operands(ctx);
  const Value a = as_complex(first);
  const Value b = as_complex(ctx.scalar("alpha").is(1) ? second : second * ctx.scalar("alpha"));
  return make_complex(op(a.real(), b.real()), op(a.imag(), b.imag()));
}

Value times_i(Value z) { return make_complex(-z.imag(), z.real()); }
Value over_i(Value z) { return make_complex(z.imag(), -z.real()); }

Value hyperbolic_sine(Value z) {
  return make_complex(aten::sinh(z.real()) * aten::cos(z.imag()),
                      aten::cosh(z.real()) * aten::sin(z.imag()));
}

Value hyperbolic_cosine(Value z) {
  return make_complex(aten::cosh(z.real()) * aten::cos(z.imag()),
                      aten::sinh(z.real()) * aten::sin(z.imag()));
}

/// By the addition theorem, whose terms stay finite.
Value hyperbolic_tangent(Value z) {
  const Value a = aten::tanh(z.real());
  const Value b = aten::tan(z.imag());
  const Value secant = aten::reciprocal(aten::cosh(z.real()));
  return make_complex(a * (1 + b * b), b * secant * secant) / (1 + a * a * b * b);
}

}  // namespace

OPWEAVE_TRANSLATION(complex_from_parts) {
  const Value parts = aten::broadcast_tensors({ctx.tensor("real"), ctx.tensor("imag")});
  require(!is_half(parts[0].dtype()), "complex32 is not supported");
  return make_complex(parts[0], parts[1]);
}

OPWEAVE_TRANSLATION(real) { return ctx.tensor("self").real(); }
OPWEAVE_TRANSLATION(imag) { return ctx.tensor("self").imag(); }

OPWEAVE_TRANSLATION(conj) { return conjugate(ctx.tensor("self")); }

OPWEAVE_TRANSLATION(view_as_complex) {
  const Value pairs = ctx.tensor("self");
  require(!is_half(pairs.dtype()), "complex32 is not supported");
  return make_complex(aten::select(pairs, -1, 0), aten::select(pairs, -1, 1));
}

OPWEAVE_TRANSLATION(complex_add) { return partwise(ctx, aten::add); }
OPWEAVE_TRANSLATION(complex_sub) { return partwise(ctx, aten::sub); }

OPWEAVE_TRANSLATION(complex_mul) {
  const auto [a, b] = operands(ctx);
  if (!is_complex(a)) return make_complex(a * b.real(), a * b.imag());
  if (!is_complex(b)) return make_complex(a.real() * b, a.imag() * b);
  return make_complex(a.real() * b.real() - a.imag() * b.imag(),
                      a.real() * b.imag() + a.imag() * b.real());
}

OPWEAVE_TRANSLATION(complex_div) {
  const auto [first, b] = operands(ctx);
  const Value a = as_complex(first);
  if (!is_complex(b)) return make_complex(a.real() / b, a.imag() / b);
  // Scaling the divisor keeps its square in range. A zero divides each part as a real one does.
  const Value scale = aten::maximum(aten::abs(b.real()), aten::abs(b.imag()));
  const Value c = aten::where(scale == 0, 1, b.real() / scale);
  const Value d = aten::where(scale == 0, 0, b.imag() / scale);
  const Value size = (c * c + d * d) * scale;
  return make_complex((a.real() * c + a.imag() * d) / size, (a.imag() * c - a.real() * d) / size);
}

OPWEAVE_TRANSLATION(complex_eq) {
  const auto [a, b] = operands(ctx);
  return (a.real() == b.real()) & (as_complex(a).imag() == as_complex(b).imag());
}

OPWEAVE_TRANSLATION(complex_pow) {
  const auto [base, power] = operands(ctx);
  const Value z = as_complex(base);
  const Value exponent = ctx.argument("exponent");
  if (exponent.is(0)) return filled_like(z, 1);
  if (exponent.is(1)) return z;
  if (exponent.is(2)) return z * z;
  if (exponent.is(3)) return z * z * z;
  if (exponent.is(0.5)) return aten::sqrt(z);
  const Value at_zero = aten::where(power == 0, 1, aten::where(power.real() > 0, z, not_a_number));
  return aten::where(z == 0, at_zero, aten::exp(aten::log(z) * power));
}

OPWEAVE_TRANSLATION(complex_sqrt) {
  const Value z = ctx.tensor("self");
  // The larger part comes from a sum that cannot cancel, and the smaller one from it.
  const Value larger = aten::sqrt((aten::abs(z) + aten::abs(z.real())) / 2);
  const Value smaller = aten::where(larger == 0, 0, aten::abs(z.imag()) / (larger * 2));
  const Value right = z.real() >= 0;
  return make_complex(aten::where(right, larger, smaller),
                      aten::copysign(aten::where(right, smaller, larger), z.imag()));
}

OPWEAVE_TRANSLATION(complex_expm1) {
  const Value z = ctx.tensor("self");
  const Value half_sine = aten::sin(z.imag() / 2);
  return make_complex(aten::expm1(z.real()) * aten::cos(z.imag()) - 2 * half_sine * half_sine,
                      aten::exp(z.real()) * aten::sin(z.imag()));
}

OPWEAVE_TRANSLATION(complex_log1p) {
  const Value z = ctx.tensor("self");
  const Value x = z.real();
  const Value plain = aten::log(z + 1);
  const Value near_zero = aten::log1p(x * (x + 2) + z.imag() * z.imag()) / 2;
  return make_complex(aten::where(aten::abs(z) < 0.5, near_zero, plain.real()), plain.imag());
}

OPWEAVE_TRANSLATION(complex_sinh) { return hyperbolic_sine(ctx.tensor("self")); }
OPWEAVE_TRANSLATION(complex_cosh) { return hyperbolic_cosine(ctx.tensor("self")); }
OPWEAVE_TRANSLATION(complex_tanh) { return hyperbolic_tangent(ctx.tensor("self")); }
OPWEAVE_TRANSLATION(complex_sin) { return over_i(hyperbolic_sine(times_i(ctx.tensor("self")))); }
OPWEAVE_TRANSLATION(complex_cos) { return hyperbolic_cosine(times_i(ctx.tensor("self"))); }
OPWEAVE_TRANSLATION(complex_tan) { return over_i(hyperbolic_tangent(times_i(ctx.tensor("self")))); }
