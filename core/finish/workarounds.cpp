#include "core/finish/workarounds.hpp"

#include <algorithm>

namespace opweave::core {

bool is_among(const Node& node, std::initializer_list<std::string_view> ops) {
  return node.domain.empty() && std::ranges::find(ops, node.op) != ops.end();
}

std::optional<double> lone_constant(const Model& model, TensorId id) {
  const TensorData* data = id != no_tensor ? model[id].data.get() : nullptr;
  if (data == nullptr || data->element_count() != 1 || data->dtype == DType::string ||
      bit_width(data->dtype) < (is_floating(data->dtype) ? 16 : 8)) {
    return std::nullopt;
  }
  return data->to_doubles()[0];
}

TensorId add_constant(Model& model, DType dtype, const std::vector<int64_t>& shape,
                      std::span<const int64_t> values) {
  return model.add({.type = {dtype, Shape(shape.begin(), shape.end())},
                    .data = values.empty() ? TensorData::from_bytes(dtype, shape, {})
                                           : TensorData::from_ints(dtype, shape, values)});
}

void apply_workarounds(Model& model, const Target& target) {
  if (target.workarounds.contains("empty_results")) respell_empty_results(model, target);
  if (target.workarounds.contains("small_sigmoids")) refine_small_sigmoids(model, target);
  if (target.workarounds.contains("offset_norms")) centre_offset_norms(model, target);
  if (target.workarounds.contains("false_fusions")) prevent_false_fusions(model, target);
}

}  // namespace opweave::core
