#include "core/evaluate/evaluate.hpp"

#include <algorithm>

#include "core/diagnostics/error.hpp"
#include "core/evaluate/operands.hpp"
#include "core/tensor/elements.hpp"
#include "core/tensor/lazy.hpp"

namespace opweave::core {
namespace {

using evaluation::Ints;
using evaluation::Operands;
using evaluation::wrap;

std::optional<TensorData> transpose(const Operands& operands) {
  const TensorData& data = operands[0];
  Ints reversed;
  for (size_t axis = data.shape.size(); axis-- > 0;) reversed.push_back(static_cast<int64_t>(axis));
  const Ints order = operands.node.attribute_or<Ints>("perm", reversed);
  if (!std::ranges::is_permutation(order, reversed)) return std::nullopt;
  return permuted(data, order);
}

std::optional<TensorData> slice(const Operands& operands) {
  TensorData data = operands[0];
  const Ints starts = operands.ints(1, "starts");
  const Ints ends = operands.ints(2, "ends");
  const Ints axes = operands.ints(3, "axes");
  const Ints steps = operands.ints(4, "steps");
  const auto fits = [&](const Ints& list) { return list.empty() || list.size() == starts.size(); };
  if (ends.size() != starts.size() || !fits(axes) || !fits(steps)) return std::nullopt;
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t axis = wrap(axes.empty() ? static_cast<int64_t>(i) : axes[i], data.shape.size());
    const int64_t size = data.shape[axis];
    const int64_t step = steps.empty() ? 1 : steps[i];
    if (step == 0) return std::nullopt;
    if (size == 0) continue;
    const auto place = [&](int64_t index, int64_t lowest) {
      return std::clamp(index < 0 ? index + size : index, lowest, step > 0 ? size : size - 1);
    };
    const int64_t start = place(starts[i], 0);
    const int64_t distance = place(ends[i], step > 0 ? 0 : -1) - start;
    const int64_t sign = step > 0 ? 1 : -1;
    const int64_t count = distance * sign > 0 ? ((distance - sign) / step) + 1 : 0;
    data = sliced(std::move(data), axis, start, count, step);
  }
  return data;
}

std::optional<TensorData> gather_one(const Operands& operands) {
  const TensorData& data = operands[0];
  if (operands[1].element_count() != 1) return std::nullopt;
  const size_t axis = wrap(operands.attribute("axis", 0), data.shape.size());
  const size_t index = wrap(operands[1].to_ints()[0], static_cast<size_t>(data.shape[axis]));
  return reshaped(sliced(data, axis, static_cast<int64_t>(index), 1), operands.shape);
}

std::optional<TensorData> view_of(const Operands& operands) {
  const Node& node = operands.node;
  if (operands[0].dtype == DType::string) return std::nullopt;
  if (is_reshaping(node)) return reshaped(operands[0], operands.shape);
  if (node.is("Transpose")) return transpose(operands);
  if (node.is("Slice")) return slice(operands);
  if (node.is("Expand")) return operands.spread(0);
  if (node.is("Gather")) return gather_one(operands);
  return std::nullopt;
}

}  // namespace

bool is_reshaping(const Node& node) {
  return node.is("Reshape") || node.is("Flatten") || node.is("Squeeze") || node.is("Unsqueeze") ||
         node.is("Identity");
}

std::optional<TensorData> evaluate_as_view(const Node& node,
                                           std::span<const TensorData* const> inputs,
                                           const std::vector<int64_t>& shape) {
  try {
    std::optional<TensorData> view = view_of({node, inputs, DType::unknown, shape});
    return view && view->shape == shape ? view : std::nullopt;
  } catch (const Declined&) {
    return std::nullopt;
  }
}

std::shared_ptr<const TensorData> evaluate(const Node& node,
                                           std::span<const TensorData* const> inputs, DType dtype,
                                           const std::vector<int64_t>& shape) {
  const auto is_usable = [](const TensorData* x) {
    return x == nullptr || is_convertible(x->dtype);
  };
  if (!node.domain.empty() || node.outputs.size() > 1 || !is_convertible(dtype) ||
      !std::ranges::all_of(inputs, is_usable)) {
    return nullptr;
  }
  const Operands operands{node, inputs, dtype, shape};
  try {
    if (is_reshaping(node)) return operands.result(operands[0]);
    if (const auto view = evaluate_as_view(node, inputs, shape)) return operands.result(*view);
    if (auto result = compute_movement(operands)) return result;
    if (auto result = compute_elementwise(operands)) return result;
    return compute_reduction(operands);
  } catch (const Declined&) {
    return nullptr;
  }
}

}  // namespace opweave::core
