// Bessel's functions of the orders 0 and 1, and Airy's.
#include "chebyshev_tables.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// The digit in the op's name.
int order_of(const Context& ctx) { return ctx.name().find('1') == std::string_view::npos ? 0 : 1; }

/// I(x) exp(-|x|).
Value scaled_i(Value x, int order) {
  const Value size = aten::abs(x);
  const Value series = (order == 0 ? tables::bessel_i0 : tables::bessel_i1)(6 / (size + 6));
  const Value scaled = series / aten::sqrt(size + 1);
  return order == 0 ? scaled : scaled * aten::where(size == infinity, 1, x / (size + 1));
}

Value modified_i(Value x, int order) { return scaled_i(x, order) * aten::exp(aten::abs(x)); }

Value modified_k(Value x, int order, bool scaled) {
  const Value singular = aten::log(x) * modified_i(x, order);
  const Value near = order == 0 ? tables::bessel_k0_near(x * x) - singular
                                : tables::bessel_k1_near(x * x) / x + singular;
  const Value far =
      (order == 0 ? tables::bessel_k0_far : tables::bessel_k1_far)(1 / x) / aten::sqrt(x);
  const Value result = scaled ? aten::where(x < 1, near * aten::exp(x), far)
                              : aten::where(x < 1, near, far * aten::exp(-x));
  return aten::where(x == 0, infinity, result);
}

/// (p + i q / x) exp(i (x - pi / 4)). The angle is not formed, since that would round x.
Value wave(Value x, const Chebyshev& p, const Chebyshev& q) {
  const Value u = 1 / (x * x);
  const Value cosine = aten::cos(x);
  const Value sine = aten::sin(x);
  return make_complex(p(u), q(u) / x) * make_complex(cosine + sine, sine - cosine) /
         std::numbers::sqrt2;
}

/// J(x) + i Y(x), from 5 on.
Value hankel(Value x, int order) {
  if (order == 0) return wave(x, tables::hankel0_p, tables::hankel0_q) / aten::sqrt(x);
  const Value turned = wave(x, tables::hankel1_p, tables::hankel1_q) / aten::sqrt(x);
  return make_complex(turned.imag(), -turned.real());
}

/// J(x), up to 5.
Value near_j(Value x, int order) {
  return order == 0 ? tables::bessel_j0(x * x) : tables::bessel_j1(x * x) * x;
}

}  // namespace

OPWEAVE_TRANSLATION(bessel_i) { return modified_i(ctx.tensor("self"), order_of(ctx)); }
OPWEAVE_TRANSLATION(scaled_bessel_i) { return scaled_i(ctx.tensor("self"), order_of(ctx)); }
OPWEAVE_TRANSLATION(bessel_k) { return modified_k(ctx.argument(0), order_of(ctx), false); }
OPWEAVE_TRANSLATION(scaled_bessel_k) { return modified_k(ctx.argument(0), order_of(ctx), true); }

OPWEAVE_TRANSLATION(bessel_j) {
  const Value x = ctx.tensor("self");
  const int order = order_of(ctx);
  const Value far = hankel(aten::abs(x), order).real();
  return aten::where(aten::abs(x) < 5, near_j(x, order), order == 0 ? far : far * onnx::Sign(x));
}

OPWEAVE_TRANSLATION(bessel_y) {
  const Value x = ctx.tensor("self");
  const int order = order_of(ctx);
  const Value regular = order == 0 ? tables::bessel_y0(x * x) : tables::bessel_y1(x * x) / x;
  const Value near = regular + aten::log(x) * near_j(x, order) * (2 / pi);
  return aten::where(x == 0, -infinity, aten::where(x < 5, near, hankel(x, order).imag()));
}

OPWEAVE_TRANSLATION(airy_ai) {
  const Value x = ctx.tensor("x");
  const Value root = aten::sqrt(aten::abs(x));
  const Value phase = aten::abs(x) * root / 1.5;
  const Value far = aten::where(x > 0, tables::airy_far(1 / phase) * aten::exp(-phase),
                                wave(phase, tables::airy_p, tables::airy_q).real());
  const Value result =
      aten::where((x > -3) & (x < 1), tables::airy_near(x), far / aten::sqrt(root));
  return aten::where(x == infinity, not_a_number, result);
}
