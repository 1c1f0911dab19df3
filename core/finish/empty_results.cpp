// ONNX Runtime's optimiser takes an empty constant for a neutral one, and a size of 0 in Expand's
// shape for a 1. So it removes the nodes that broadcast to an empty result. OpenVINO reads an empty
// initializer as a number.
#include <algorithm>

#include "core/finish/workarounds.hpp"
#include "core/optimize/passes.hpp"

namespace opweave::core {
namespace {

/// How often to repeat a tensor along each axis to make it `wanted`, if each is 0 or 1.
std::optional<std::vector<int64_t>> emptying_repeats(const Type& type, const Type& wanted) {
  if (type.dtype != wanted.dtype || !type.shape || type.shape->size() != wanted.shape->size())
    return std::nullopt;
  std::vector<int64_t> repeats;
  for (size_t axis = 0; axis < type.shape->size(); ++axis) {
    const bool stays = (*type.shape)[axis] == (*wanted.shape)[axis];
    if (!stays && (*wanted.shape)[axis] != 0) return std::nullopt;
    repeats.push_back(stays ? 1 : 0);
  }
  return repeats;
}

bool respell(Model& model, Node& node, bool can_fill) {
  if (!is_among(node, {"Add", "Sub", "Mul", "Div", "Expand", "Identity"})) return false;
  const Type type = model[node.outputs[0]].type;
  if (!type.shape || type.is_sequence || std::ranges::count(*type.shape, Size(0)) == 0)
    return false;
  if (node.op == "Identity" && !model[node.inputs[0]].data) return false;
  if (const auto shape = type.static_shape()) {
    // These are the dtypes that every version of ConstantOfShape takes.
    if (can_fill && type.dtype < DType::complex64 && type.dtype != DType::string) {
      node.op = "ConstantOfShape";
      node.inputs = {add_constant(model, DType::int64, {std::ssize(*shape)}, *shape)};
      node.attributes = {{"value", TensorData::from_ints(type.dtype, {1}, std::array{int64_t{0}})}};
    } else {
      node.op = "Identity";
      node.inputs = {add_constant(model, type.dtype, *shape)};
    }
    return true;
  }
  for (const TensorId id : node.inputs) {
    const auto repeats = emptying_repeats(model[id].type, type);
    if (!repeats) continue;
    node.op = "Tile";
    node.inputs = {id, add_constant(model, DType::int64, {std::ssize(*repeats)}, *repeats)};
    return true;
  }
  return false;
}

}  // namespace

void respell_empty_results(Model& model, const Target& target) {
  if (!target.allows("Identity") || !target.allows("Tile")) return;
  const bool can_fill = model.opset >= 9 && target.allows("ConstantOfShape");
  bool has_changed = false;
  for_each_graph(model.graph, [&](Graph& graph) {
    for (Node& node : graph.nodes) has_changed |= respell(model, node, can_fill);
  });
  if (has_changed) remove_dead_nodes(model);
}

}  // namespace opweave::core
