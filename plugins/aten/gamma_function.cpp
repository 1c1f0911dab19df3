// The gamma function's logarithm, derivatives and incomplete forms.
#include "chebyshev_tables.hpp"
#include "iteration.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// B(2), B(4), and so on.
constexpr double bernoulli[] = {1. / 6,       -1. / 30, 1. / 42,      -1. / 30,    5. / 66,
                                -691. / 2730, 7. / 6,   -3617. / 510, 43867. / 798};

Value is_whole(Value x) { return x == aten::floor(x); }

/// The sum of `term` over x, x + 1, and so on, for `count` terms.
template <class Function>
Value leading_terms(Value x, int count, const Function& term) {
  Value sum = 0;
  for (int k = count - 1; k >= 0; --k) sum = sum + term(x + k);
  return sum;
}

Value positive_lgamma(Value x) {
  const Value u = aten::where(x < 1, x, x - 1);
  const Value near = u * aten::where(x < 1, x - 1, x - 2) * tables::lgamma_near(u) -
                     aten::log(aten::clamp_max(x, 1));
  const Value far = (x - 0.5) * (aten::log(x) - 1) + (std::log(2 * pi) - 1) / 2 +
                    tables::lgamma_far(1 / (x * x)) / x;
  return aten::where(x < 3, near, far);
}

Value positive_digamma(Value x) {
  const int shift = x.dtype() == DType::float64 ? 10 : 4;
  std::vector<double> series;
  for (int k = 1; k < shift; ++k) series.push_back(bernoulli[k - 1] / (2 * k));
  const Value z = x + shift;
  const Value u = 1 / (z * z);
  return aten::log(z) - 0.5 / z - u * polynomial(u, series) -
         leading_terms(x, shift, [](Value each) { return 1 / each; });
}

/// Hurwitz's zeta function for positive q, by Euler and Maclaurin's formula.
Value positive_zeta(Value s, Value q) {
  constexpr int shift = 12;
  const Value z = q + shift;
  Value correction = 0;
  for (int k = std::size(bernoulli); k > 0; --k) {
    const Value growth = (s + (2 * k - 1)) * (s + 2 * k) / (z * z * ((2 * k + 1) * (2 * k + 2)));
    correction = correction * growth + bernoulli[k - 1];
  }
  const Value tail = aten::pow(z, 1 - s);
  const Value factor = 1 / (s - 1) + (0.5 + correction * s / (z * 2)) / z;
  return aten::where(tail == 0, 0, tail * factor) +
         leading_terms(q, shift, [&](Value each) { return aten::pow(each, -s); });
}

/// Computes in float64, as powers on the way overflow long before the result does.
Value zeta(Value exponent, Value offset) {
  const Value pair =
      aten::broadcast_tensors({exponent.to(DType::float64), offset.to(DType::float64)});
  const Value s = pair[0];
  const Value q = pair[1];
  // The terms left of zero mirror a stretch of those right of it.
  const Value start = aten::where(q > 0, q, q - aten::floor(q));
  const Value sums = positive_zeta(s, aten::stack({start, 1 - start, 1 - q}));
  const auto sum = [&](int which) { return aten::select(sums, 0, which); };
  const Value mirrored =
      aten::where(is_whole(s), aten::pow(-1, s) * (sum(1) - sum(2)), not_a_number);
  const Value left = aten::where(is_whole(q), infinity, sum(0) + mirrored);
  const Value result = aten::where(q > 0, sum(0), left);
  return aten::where(s == 1, infinity, aten::where(s < 1, not_a_number, result));
}

/// The share of the gamma integral that lies on x's side of the peak: by its series where `low`
/// holds, and elsewhere by its continued fraction. Both take about 9 sqrt(a) steps at worst.
Value gamma_tail(Value a, Value x, Value low) {
  const Value series_x = aten::where(low, x, 0);
  const Value fraction_a = aten::where(low, 1, a);
  const Value base = aten::where(low, 2, x + 1 - a);
  const Value ones = filled_like(x, 1);
  const ValueList end = loop(
      10000, {ones, ones, filled_like(x, infinity), 1 / base, 1 / base},
      [&](Value index, const ValueList& state) -> ValueList {
        const Value k = (index + 1).to(DType::float64);
        const Value term = state[0] * series_x / (a + k);
        const Value numerator = k * (fraction_a - k);
        const Value c = base + k * 2 + numerator / state[2];
        const Value d = 1 / (base + k * 2 + numerator * state[3]);
        return {term, state[1] + term, c, d, state[4] * c * d};
      },
      [](const ValueList& state) {
        return aten::any((state[0] > state[1] * 1e-17) |
                         (aten::abs(state[2] * state[3] - 1) > 1e-15));
      });
  return aten::exp(a * aten::log(x) - x - positive_lgamma(a)) *
         aten::where(low, end[1] / a, end[4]);
}

/// The same for a large `a`, by the first term of Temme's expansion.
Value gamma_tail_for_large(Value a, Value x, Value low) {
  const Value excess = (x - a) / a;
  const Value half_square = aten::clamp(excess - aten::log1p(excess), 0, 1);
  const Value eta = aten::copysign(aten::sqrt(half_square * 2), excess);
  const Value side = choose(low, -1, 1, x);
  const Value rest = aten::exp(-a * half_square) / aten::sqrt(a * (2 * pi)) *
                     polynomial(eta, {-1. / 3, 1. / 12, -2. / 135, 1. / 864});
  return aten::erfc(side * eta * aten::sqrt(a / 2)) / 2 + side * rest;
}

Value incomplete_gamma(const Context& ctx, bool upper) {
  const Value pair = aten::broadcast_tensors({ctx.tensor("self"), ctx.tensor("other")});
  const Value a = pair[0].to(DType::float64);
  const Value x = pair[1].to(DType::float64);
  const Value low = x < a + 1;
  const Value ordinary = (a > 0) & (x > 0) & (a + x < infinity);
  const Value moderate = ordinary & (a < 1e5);
  const Value tail = aten::where(
      moderate, gamma_tail(aten::where(moderate, a, 1), aten::where(moderate, x, 0), low),
      gamma_tail_for_large(a, x, low));
  const Value share = aten::where(upper ? ~low : low, tail, 1 - tail);
  // With a zero or an infinity, all of the integral lies on one side.
  const Value all_below = (a == 0) | (x == infinity);
  const Value all_above = (x == 0) | (a == infinity);
  const Value defined = (all_below ^ all_above) & ~((a < 0) | (x < 0)) & ((a != 0) | (x > 0));
  const Value limit = aten::where(defined, upper ? all_above : all_below, not_a_number);
  return aten::where(ordinary, share, limit).to(pair[0].dtype());
}

}  // namespace

OPWEAVE_TRANSLATION(lgamma) {
  const Value x = ctx.tensor("self");
  const Value size = aten::abs(x);
  const Value right = positive_lgamma(size);
  const Value sine = aten::sin(aten::abs(x - aten::round(x)) * pi);
  const Value left = -aten::log(sine / pi) - aten::log(size) - right;
  return aten::where((x < 0) & (x > -infinity), left, right);
}

OPWEAVE_TRANSLATION(mvlgamma) {
  const Value x = ctx.tensor("self");
  const auto p = static_cast<double>(ctx.integer("p"));
  const Value steps = positions(ctx.integer("p")).to(x.dtype()) / 2;
  return aten::sum(aten::lgamma(aten::unsqueeze(x, -1) - steps), {-1}) +
         p * (p - 1) * std::log(pi) / 4;
}

OPWEAVE_TRANSLATION(digamma) {
  const Value x = ctx.tensor("self");
  const Value right = positive_digamma(aten::where(x < 0, 1 - x, aten::abs(x)));
  const Value offset = x - aten::round(x);
  const Value cotangent = aten::sin((0.5 - aten::abs(offset)) * pi) / aten::sin(offset * pi);
  const Value left = aten::where(offset == 0, not_a_number, right - cotangent * pi);
  return aten::where(x < 0, left, aten::where(x == 0, -1 / x, right));
}

OPWEAVE_TRANSLATION(polygamma) {
  const Value x = ctx.tensor("self");
  const int64_t order = ctx.integer("n");
  if (order == 0) return aten::digamma(x);
  if (order == 1) {
    // PyTorch reflects with a rounded pi, which shows near the poles.
    const Value right = positive_zeta(2, aten::where(x < 0.5, 1 - x, x));
    const Value sine = aten::sin(x * pi);
    return aten::where(x < 0.5, pi * pi / (sine * sine) - right, right);
  }
  double factor = 1;
  for (int64_t k = 2; k <= order && std::isfinite(factor); ++k) factor *= static_cast<double>(k);
  return (zeta(order + 1, x) * (order % 2 == 0 ? -factor : factor)).to(x.dtype());
}

OPWEAVE_TRANSLATION(zeta) {
  const Value s = ctx.tensor("self");
  return zeta(s, ctx.tensor("other")).to(s.dtype());
}

OPWEAVE_TRANSLATION(igamma) { return incomplete_gamma(ctx, false); }
OPWEAVE_TRANSLATION(igammac) { return incomplete_gamma(ctx, true); }
