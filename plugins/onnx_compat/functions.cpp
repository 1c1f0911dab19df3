// Elementary functions from simpler ones, to the full precision of their dtype.
#include <cmath>
#include <numbers>

#include "node.hpp"

namespace opweave::compat {
namespace {

using onnx::Log, onnx::Sin, onnx::Cos;

/// log(1 + x); the quotient undoes the rounding of the sum.
Value log1p(Value x) {
  const Value whole = Add(x, 1);
  const Value kept = Sub(whole, 1);
  return Where(Equal(kept, 0), x, Where(Equal(kept, x), Log(whole), Mul(Log(whole), Div(x, kept))));
}

/// exp(x) - 1 for x <= 0, without cancellation.
Value expm1_of_negative(Value x) {
  const Value half = onnx::Tanh(Mul(x, 0.5));
  return Div(Mul(half, 2), Sub(1, half));
}

Value cosh(Value x) {
  // In two factors, because exp(x) overflows before its half does.
  const Value root = Exp(Mul(Abs(x), 0.5));
  return Add(Mul(Mul(root, 0.5), root), Div(Div(0.5, root), root));
}

/// `log1p(argument)` for moderate x, and its asymptote where x * x would overflow.
Value inverse_hyperbolic(Value x, Value argument) {
  return Where(Greater(x, 1e9), Add(Log(x), std::numbers::ln2), log1p(argument));
}

Value asinh(Value x) {
  const Value size = Abs(x);
  const Value square = Mul(x, x);
  const Value argument = Add(size, Div(square, Add(Sqrt(Add(square, 1)), 1)));
  return Mul(onnx::Sign(x), inverse_hyperbolic(size, argument));
}

Value acosh(Value x) {
  const Value excess = Sub(x, 1);
  return inverse_hyperbolic(x, Add(excess, Mul(Sqrt(excess), Sqrt(Add(x, 1)))));
}

Value atanh(Value x) {
  const Value size = Abs(x);
  return Mul(Mul(onnx::Sign(x), 0.5), log1p(Div(Mul(size, 2), Sub(1, size))));
}

/// Unlike sin(x + pi / 2), this does not round its argument.
Value cos(Value x) {
  const Value sine = Sin(Mul(x, 0.5));
  return Sub(1, Mul(Mul(sine, sine), 2));
}

/// One Newton step, of cubic convergence, from the float32 result.
Value atan(Value x) {
  require(x.dtype() == DType::float64, "only a float64 is refined from a float32");
  const Value finite = onnx::Clip(x, -1e30, 1e30);
  const Value guess = onnx::Atan(finite.to(DType::float32)).to(DType::float64);
  const Value sine = Sin(guess);
  const Value cosine = Cos(guess);
  return Add(guess, Div(Sub(Mul(finite, cosine), sine), Add(cosine, Mul(finite, sine))));
}

/// The positive half of the Gauss-Legendre rule with 2 * `count` points, by Newton's method.
void legendre_rule(int count, std::vector<double>& points, std::vector<double>& weights) {
  const int degree = 2 * count;
  for (int i = 0; i < count; ++i) {
    double point = std::cos(std::numbers::pi * (i + 0.75) / (degree + 0.5));
    double slope = 0;
    for (int step = 0; step < 8; ++step) {
      double lower = 1;
      double value = point;
      for (int n = 2; n <= degree; ++n) {
        lower = std::exchange(value, ((2 * n - 1) * point * value - (n - 1) * lower) / n);
      }
      slope = degree * (point * value - lower) / (point * point - 1);
      point -= value / slope;
    }
    points.push_back(point);
    weights.push_back(2 / ((1 - point * point) * slope * slope));
  }
}

/// erf(x) is 2x / sqrt(pi) times the mean of exp(-(xt)^2) for t in [0, 1].
Value erf(Value x) {
  const bool is_double = x.dtype() == DType::float64;
  const double saturated = is_double ? 5.9 : 3.9;
  std::vector<double> points;
  std::vector<double> weights;
  legendre_rule(is_double ? 20 : 10, points, weights);
  for (double& point : points) point *= -point;
  for (double& weight : weights) weight *= 2 * std::numbers::inv_sqrtpi;
  const Value samples = Exp(Mul(column(Mul(x, x)), Value(points).to(x.dtype())));
  const Value area = Mul(x, sum(Mul(samples, Value(weights).to(x.dtype())), {x.rank()}));
  return Where(Greater(Abs(x), saturated), onnx::Sign(x), onnx::Clip(area, -1, 1));
}

Value round_to_even(Value x) {
  const Value below = Floor(x);
  const Value rest = Sub(x, below);
  const Value is_odd = Greater(below, Mul(Floor(Mul(below, 0.5)), 2));
  const Value up = Or(Greater(rest, 0.5), And(Not(Less(rest, 0.5)), is_odd));
  return Add(below, up.to(x.dtype()));
}

Value hard_sigmoid(Value x, double alpha, double beta) {
  // The attribute is a float32, which would put its rounding error into a float64.
  const double slope = alpha == static_cast<float>(1.0 / 6) ? 1.0 / 6 : alpha;
  return onnx::Clip(Add(Mul(x, slope), beta), 0, 1);
}

Value elementary(const Context& ctx, Value x) {
  const std::string_view name = ctx.name();
  if (name == "Cosh") return cosh(x);
  if (name == "Sinh") return Mul(onnx::Tanh(x), cosh(x));
  if (name == "Asinh") return asinh(x);
  if (name == "Acosh") return acosh(x);
  if (name == "Atanh") return atanh(x);
  if (name == "Cos") return cos(x);
  if (name == "Tan") return Div(Sin(x), Cos(x));
  if (name == "Atan") return atan(x);
  if (name == "Asin") return onnx::Atan(Div(x, Sqrt(Mul(Sub(1, x), Add(1, x)))));
  if (name == "Acos") return Mul(onnx::Atan(Sqrt(Div(Sub(1, x), Add(1, x)))), 2);
  if (name == "Erf") return erf(x);
  if (name == "Round") return round_to_even(x);
  if (name == "Softplus") return Add(onnx::Relu(x), log1p(Exp(Neg(Abs(x)))));
  const double alpha = ctx.floating("alpha");
  const Value negative = name == "Celu" ? Div(Min(x, 0), alpha) : Min(x, 0);
  const Value curve =
      alpha < 0 && name == "Celu" ? Sub(Exp(negative), 1) : expm1_of_negative(negative);
  const Value elu = Add(onnx::Relu(x), Mul(curve, alpha));
  return name == "Selu" ? Mul(elu, ctx.floating("gamma")) : elu;
}

}  // namespace

OPWEAVE_TRANSLATION(elementary_function) {
  const Value x = ctx.argument(size_t{0});
  require(is_floating(x.dtype()), "the input must be floating");
  return elementary(ctx, x.to(accumulator(x.dtype()))).to(x.dtype());
}

OPWEAVE_TRANSLATION(hard_sigmoid_as_clip) {
  return hard_sigmoid(ctx.tensor("X"), ctx.floating("alpha"), ctx.floating("beta"));
}

OPWEAVE_TRANSLATION(hard_swish_as_product) {
  return Mul(ctx.tensor("X"),
             onnx::HardSigmoid(ctx.tensor("X"), "alpha"_a = 1.0 / 6, "beta"_a = 0.5));
}

OPWEAVE_TRANSLATION(gelu_from_parts) {
  const DType dtype = ctx.tensor("X").dtype();
  const Value x = ctx.tensor("X").to(accumulator(dtype));
  // In the order that runtimes recognise and fuse again.
  if (ctx.string("approximate") == "none") {
    return Mul(Mul(x, Add(onnx::Erf(Div(x, std::numbers::sqrt2)), 1)), 0.5).to(dtype);
  }
  const Value cubic = Add(x, Mul(onnx::Pow(x, 3), 0.044715));
  const Value curve = onnx::Tanh(Mul(cubic, std::numbers::sqrt2 * std::numbers::inv_sqrtpi));
  return Mul(Mul(x, 0.5), Add(curve, 1)).to(dtype);
}

OPWEAVE_TRANSLATION(power_in_one_dtype) {
  const Value x = ctx.tensor("X");
  const Value y = ctx.tensor("Y");
  require(x.dtype() != y.dtype(), "the dtypes agree already");
  const Value number = known_number(y);
  const bool is_narrow =
      !number.is_none() && static_cast<float>(number.to_double()) == number.to_double();
  const bool fits_float32 = is_floating(x.dtype()) && x.dtype() != DType::float64 &&
                            (is_narrow || y.dtype() == DType::float32 || bit_width(y.dtype()) < 32);
  const DType common = fits_float32 ? DType::float32 : DType::float64;
  return onnx::Pow(x.to(common), y.to(common)).to(x.dtype());
}

OPWEAVE_TRANSLATION(power_of_constant) {
  const Value x = ctx.tensor("X");
  const Value exponent = ctx.tensor("Y").rank() <= x.rank() ? known_number(ctx.tensor("Y")) : none;
  if (exponent.is(1)) return x;
  if (exponent.is(2)) return Mul(x, x);
  if (exponent.is(3)) return Mul(Mul(x, x), x);
  if (exponent.is(-1)) return Div(1, x);
  if (exponent.is(-2)) return Div(1, Mul(x, x));
  if (exponent.is(0.5)) return Sqrt(x);
  require(exponent.is(-0.5), "only small constant powers are multiplied out");
  return Div(1, Sqrt(x));
}

}  // namespace opweave::compat
