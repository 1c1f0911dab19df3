// Ops that combine many elements into one. Floats add up in float64, in row-major order.
#include <algorithm>
#include <numeric>

#include "core/evaluate/arithmetic.hpp"
#include "core/evaluate/operands.hpp"
#include "core/tensor/lazy.hpp"

namespace opweave::core::evaluation {
namespace {

/// `data` with the marked axes moved to the end.
TensorData with_axes_last(const TensorData& data, const std::vector<bool>& is_marked) {
  Ints order(data.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order,
                                [&](int64_t i) { return !is_marked[static_cast<size_t>(i)]; });
  return permuted(data, order);
}

template <class T>
Result reduce(const Operands& operands) {
  const std::string_view kind = std::string_view(operands.node.op).substr(std::size("Reduce") - 1);
  const bool is_mean = kind == "Mean" && is_floating(operands.dtype);
  const bool is_norm = kind == "L2" && is_floating(operands.dtype);
  const bool adds_magnitudes = kind == "L1" && is_floating(operands.dtype);
  T (*step)(T, T) = nullptr;
  if (kind == "Sum" || is_mean || is_norm || adds_magnitudes) step = plus<T>;
  if (kind == "Prod") step = times<T>;
  if (kind == "Max") step = greater_of<T>;
  if (kind == "Min") step = lesser_of<T>;
  const TensorData& data = operands[0];
  if (step == nullptr || data.element_count() == 0 || operands.count() == 0) return nullptr;

  const Ints axes = operands.ints(1, "axes");
  const bool takes_all = axes.empty() && operands.attribute("noop_with_empty_axes", 0) == 0;
  std::vector<bool> is_reduced(data.shape.size(), takes_all);
  for (const int64_t axis : axes) is_reduced[wrap(axis, is_reduced.size())] = true;
  std::vector<T> values = values_of<T>(with_axes_last(data, is_reduced));
  if (is_norm) std::ranges::transform(values, values, values.begin(), times<T>);
  if (adds_magnitudes)
    std::ranges::transform(values, values.begin(), [](T x) { return std::abs(x); });

  const size_t length = values.size() / operands.count();
  if (length == 0) return nullptr;
  std::vector<T> results;
  for (size_t first = 0; first + length <= values.size(); first += length) {
    const auto run = std::span(values).subspan(first, length);
    T total = std::accumulate(run.begin() + 1, run.end(), run[0], step);
    if (is_mean) total /= static_cast<T>(length);
    results.push_back(is_norm ? static_cast<T>(std::sqrt(total)) : total);
  }
  return operands.result(results);
}

template <class T>
Result cumulative_sum(const Operands& operands) {
  const Ints& shape = operands[0].shape;
  if (operands[1].element_count() != 1) return nullptr;
  const size_t axis = wrap(operands[1].to_ints()[0], shape.size());
  const auto length = static_cast<size_t>(shape[axis]);
  const auto stride = static_cast<size_t>(contiguous_strides(shape)[axis]);
  const bool is_exclusive = operands.attribute("exclusive", 0) != 0;
  const bool is_reversed = operands.attribute("reverse", 0) != 0;
  std::vector<T> values = values_of<T>(operands[0]);
  for (size_t first = 0; first < values.size(); ++first) {
    if (first / stride % length != 0) continue;
    T total = 0;
    for (size_t i = 0; i < length; ++i) {
      T& value = values[first + ((is_reversed ? length - 1 - i : i) * stride)];
      const T before = total;
      total = plus(total, value);
      value = is_exclusive ? before : total;
    }
  }
  return operands.result(values);
}

template <class T>
Result matrix_product(const Operands& operands) {
  constexpr size_t most_multiplications = 1 << 20;
  if (operands[0].shape.size() < 2 || operands[1].shape.size() < 2 || operands.shape.size() < 2) {
    return nullptr;
  }
  const auto depth = static_cast<size_t>(operands[0].shape.back());
  if (depth * operands.count() > most_multiplications) return nullptr;
  const auto operand = [&](size_t index, size_t from_end) {
    Ints shape = operands.shape;
    shape[shape.size() - from_end] = static_cast<int64_t>(depth);
    return values_of<T>(spread(operands[index], shape));
  };
  const std::vector<T> left = operand(0, 1);
  const std::vector<T> right = operand(1, 2);
  const auto rows = static_cast<size_t>(operands.shape[operands.shape.size() - 2]);
  const auto columns = static_cast<size_t>(operands.shape.back());
  std::vector<T> results(operands.count());
  for (size_t i = 0; i < results.size(); ++i) {
    const size_t row = i / columns;
    const size_t column = (row / rows * depth * columns) + (i % columns);
    for (size_t k = 0; k < depth; ++k) {
      results[i] = plus(results[i], times(left[(row * depth) + k], right[column + (k * columns)]));
    }
  }
  return operands.result(results);
}

template <class T>
Result compute(const Operands& operands) {
  const std::string& op = operands.node.op;
  if (op.starts_with("Reduce")) return reduce<T>(operands);
  if (op == "CumSum") return cumulative_sum<T>(operands);
  if (op == "MatMul") return matrix_product<T>(operands);
  return nullptr;
}

}  // namespace

Result compute_reduction(const Operands& operands) {
  if (!is_computable(operands.dtype)) return nullptr;
  return is_floating(operands.dtype) ? compute<double>(operands) : compute<int64_t>(operands);
}

}  // namespace opweave::core::evaluation
