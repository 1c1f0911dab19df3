// Ops that compute each element by itself. A float64 has over twice the digits of a float32, so
// rounding its sum, product, quotient or root gives just what float32 arithmetic does.
#include <algorithm>

#include "core/diagnostics/error.hpp"
#include "core/evaluate/arithmetic.hpp"
#include "core/evaluate/operands.hpp"
#include "core/tensor/lazy.hpp"

namespace opweave::core::evaluation {
namespace {

template <class T>
using Unary = T (*)(T);
template <class T>
using Binary = T (*)(T, T);

[[noreturn]] void undefined() { throw Declined("the result depends on the runtime"); }

int64_t divisor(int64_t a, int64_t b) {
  if (b == 0 || (b == -1 && a == std::numeric_limits<int64_t>::min())) undefined();
  return b;
}

int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0) undefined();
  int64_t result = 1;
  for (; exponent != 0; exponent /= 2, base = times(base, base)) {
    if (exponent % 2 != 0) result = times(result, base);
  }
  return result;
}

template <class T>
Unary<T> common_unary(std::string_view op) {
  if (op == "Neg") return [](T x) { return times<T>(x, -1); };
  if (op == "Relu") return [](T x) { return greater_of<T>(x, 0); };
  if (op == "Sign") return [](T x) -> T { return std::isnan(x) ? x : (x > 0) - (x < 0); };
  return nullptr;
}

Unary<int64_t> integer_unary(std::string_view op) {
  if (op == "Abs") return [](int64_t x) { return x < 0 ? times<int64_t>(x, -1) : x; };
  if (op == "Not") return [](int64_t x) -> int64_t { return x == 0; };
  if (op == "BitwiseNot") return [](int64_t x) { return ~x; };
  return common_unary<int64_t>(op);
}

/// Math libraries differ in the last bit of these, which rounding to float32 hides.
Unary<double> transcendental(std::string_view op) {
  if (op == "Exp") return [](double x) { return std::exp(x); };
  if (op == "Log") return [](double x) { return std::log(x); };
  if (op == "Sin") return [](double x) { return std::sin(x); };
  if (op == "Cos") return [](double x) { return std::cos(x); };
  if (op == "Tanh") return [](double x) { return std::tanh(x); };
  if (op == "Erf") return [](double x) { return std::erf(x); };
  if (op == "Sigmoid") return [](double x) { return 1 / (1 + std::exp(-x)); };
  return nullptr;
}

Unary<double> float_unary(const Operands& operands) {
  const std::string& op = operands.node.op;
  if (op == "Abs") return [](double x) { return std::abs(x); };
  if (op == "Sqrt") return [](double x) { return std::sqrt(x); };
  if (op == "Reciprocal") return [](double x) { return 1 / x; };
  if (op == "Floor") return [](double x) { return std::floor(x); };
  if (op == "Ceil") return [](double x) { return std::ceil(x); };
  if (op == "Round") return [](double x) { return std::nearbyint(x); };
  if (op == "IsNaN") return [](double x) -> double { return std::isnan(x); };
  if (op == "IsInf") {
    const bool negative = operands.attribute("detect_negative", 1) != 0;
    const bool positive = operands.attribute("detect_positive", 1) != 0;
    if (negative && positive) return [](double x) -> double { return std::isinf(x); };
    if (negative) return [](double x) -> double { return std::isinf(x) && x < 0; };
    if (positive) return [](double x) -> double { return std::isinf(x) && x > 0; };
  }
  if (const Unary<double> function = common_unary<double>(op)) return function;
  return operands.dtype == DType::float64 ? nullptr : transcendental(op);
}

template <class T>
Binary<T> common_binary(std::string_view op) {
  if (op == "Add" || op == "Sum") return plus<T>;
  if (op == "Sub") return [](T a, T b) { return plus(a, times<T>(b, -1)); };
  if (op == "Mul") return times<T>;
  if (op == "Max") return greater_of<T>;
  if (op == "Min") return lesser_of<T>;
  if (op == "Equal") return [](T a, T b) -> T { return a == b; };
  if (op == "Less") return [](T a, T b) -> T { return a < b; };
  if (op == "LessOrEqual") return [](T a, T b) -> T { return a <= b; };
  if (op == "Greater") return [](T a, T b) -> T { return a > b; };
  if (op == "GreaterOrEqual") return [](T a, T b) -> T { return a >= b; };
  return nullptr;
}

Binary<int64_t> integer_binary(const Operands& operands) {
  const std::string& op = operands.node.op;
  if (op == "And" || op == "BitwiseAnd") return [](int64_t a, int64_t b) { return a & b; };
  if (op == "Or" || op == "BitwiseOr") return [](int64_t a, int64_t b) { return a | b; };
  if (op == "Xor" || op == "BitwiseXor") return [](int64_t a, int64_t b) { return a ^ b; };
  if (op == "Div") return [](int64_t a, int64_t b) { return a / divisor(a, b); };
  if (op == "Pow") return is_integer(operands[1].dtype) ? integer_power : nullptr;
  if (op != "Mod") return common_binary<int64_t>(op);
  if (operands.attribute("fmod", 0) != 0) {
    return [](int64_t a, int64_t b) { return a % divisor(a, b); };
  }
  return [](int64_t a, int64_t b) {
    const int64_t rest = a % divisor(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  };
}

Binary<double> float_binary(const Operands& operands) {
  const std::string& op = operands.node.op;
  if (op == "Div") return [](double a, double b) { return a / b; };
  if (op == "Mod" && operands.attribute("fmod", 0) != 0) {
    return [](double a, double b) { return std::fmod(a, b); };
  }
  if (op != "Pow") return common_binary<double>(op);
  if (operands.dtype != DType::float64) return [](double a, double b) { return std::pow(a, b); };
  return [](double a, double b) {
    if (b != 2) undefined();
    return a * a;
  };
}

template <class T>
Result compute(const Operands& operands, Unary<T> unary, Binary<T> binary) {
  // Before opset 11, the bounds are attributes.
  const bool is_clip = operands.node.op == "Clip" && operands.node.attributes.empty();
  if (unary == nullptr && binary == nullptr && !is_clip) return nullptr;
  std::vector<T> values = values_of<T>(operands.spread(0));
  if (unary != nullptr) std::ranges::transform(values, values.begin(), unary);
  for (size_t i = 1; i < operands.inputs.size(); ++i) {
    if (is_clip) binary = i == 1 ? greater_of<T> : lesser_of<T>;
    if (binary != nullptr && operands.has(i))
      std::ranges::transform(values, values_of<T>(operands.spread(i)), values.begin(), binary);
  }
  return operands.result(values);
}

Result cast(const Operands& operands) {
  const TensorData& data = operands[0];
  // ONNX rounds and saturates into the smallest types in its own ways.
  if (!is_computable(operands.dtype) && operands.dtype != DType::uint64) return nullptr;
  Result result = operands.result(cast_lazily(data, operands.dtype));
  if (result && is_floating(data.dtype) && is_integer(operands.dtype)) {
    const auto fitted = [](double before, double after) { return std::trunc(before) == after; };
    if (!std::ranges::equal(data.to_doubles(), result->to_doubles(), fitted)) undefined();
  }
  return result;
}

template <class T>
Result range(const Operands& operands) {
  const std::vector<T> start = values_of<T>(operands[0]);
  const std::vector<T> step = values_of<T>(operands[2]);
  if (start.size() != 1 || step.size() != 1) return nullptr;
  std::vector<T> values(operands.count());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = plus(start[0], times(static_cast<T>(i), step[0]));
  }
  return operands.result(values);
}

}  // namespace

Result compute_elementwise(const Operands& operands) {
  const std::string& op = operands.node.op;
  if (op == "Cast" || op == "CastLike") return cast(operands);
  const DType dtype = operands[0].dtype;
  if (!is_computable(dtype)) return nullptr;
  if (op == "Range") return is_floating(dtype) ? range<double>(operands) : range<int64_t>(operands);
  if (is_floating(dtype)) return compute(operands, float_unary(operands), float_binary(operands));
  return compute(operands, integer_unary(op), integer_binary(operands));
}

}  // namespace opweave::core::evaluation
