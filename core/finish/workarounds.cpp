#include "core/finish/workarounds.hpp"

#include <algorithm>

#include "core/optimize/passes.hpp"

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

void drop_empty_arithmetic(Model& model, const Target& target) {
  if (!target.allows("Identity")) return;
  bool has_changed = false;
  for_each_graph(model.graph, [&](Graph& graph) {
    for (Node& node : graph.nodes) {
      if (!is_among(node, {"Add", "Sub", "Mul", "Div"})) continue;
      const Type type = model[node.outputs[0]].type;
      if (!type.shape || std::ranges::count(*type.shape, Size(0)) == 0) continue;
      const auto alike =
          std::ranges::find(node.inputs, type, [&](TensorId id) { return model[id].type; });
      if (alike != node.inputs.end()) {
        node.inputs = {*alike};
      } else if (const auto shape = type.static_shape()) {
        node.inputs = {
            model.add({.type = type, .data = TensorData::from_bytes(type.dtype, *shape, {})})};
      } else {
        continue;
      }
      node.op = "Identity";
      has_changed = true;
    }
  });
  if (has_changed) remove_dead_nodes(model);
}

void apply_workarounds(Model& model, const Target& target) {
  if (target.workarounds.contains("empty_arithmetic")) drop_empty_arithmetic(model, target);
  if (target.workarounds.contains("small_sigmoids")) refine_small_sigmoids(model, target);
  if (target.workarounds.contains("false_fusions")) prevent_false_fusions(model, target);
}

}  // namespace opweave::core
