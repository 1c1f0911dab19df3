#include "core/evaluate/evaluate.hpp"

#include <algorithm>

#include "core/diagnostics/error.hpp"
#include "core/evaluate/operands.hpp"
#include "core/evaluate/views.hpp"
#include "core/tensor/elements.hpp"

namespace opweave::core {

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
  const evaluation::Operands operands{node, inputs, dtype, shape};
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
