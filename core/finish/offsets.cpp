#include "core/finish/offsets.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/finish/workarounds.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

// An offset of the first input is still there in these.
bool keeps_offset(const Node& node) {
  static const std::vector<std::string_view> ops = split(
      "Abs AveragePool Cast Clip Compress DepthToSpace Div Expand Flatten Gather GatherElements "
      "GatherND GlobalAveragePool GlobalMaxPool GridSample Identity LeakyRelu Log MaxPool Neg Pad "
      "Pow ReduceMax ReduceMean ReduceMin ReduceSum Relu Reshape Resize ScatterElements ScatterND "
      "Slice SpaceToDepth Split Sqrt Squeeze Tile TopK Transpose Unsqueeze",
      ' ');
  return node.domain.empty() && std::ranges::count(ops, node.op) > 0;
}

/// Puts `Sub(x, ReduceMean(x))` in the place of the norm's input.
void centre(Model& model, Node& norm, std::vector<Node>& nodes) {
  const TensorId x = norm.inputs[0];
  const Type type = model[x].type;
  const int64_t rank = std::ssize(*type.shape);
  const int64_t first = (norm.attribute_or<int64_t>("axis", -1) + rank) % rank;
  std::vector<int64_t> axes(static_cast<size_t>(rank - first));
  std::iota(axes.begin(), axes.end(), first);
  Type reduced = type;
  std::fill(reduced.shape->begin() + first, reduced.shape->end(), Size(1));
  Node mean{.op = "ReduceMean",
            .inputs = {x},
            .outputs = {model.add({.type = reduced})},
            .step = norm.step};
  constexpr int first_opset_with_axes_as_input = 18;
  if (model.opset < first_opset_with_axes_as_input) {
    mean.attributes = {{"axes", axes}};
  } else {
    mean.inputs.push_back(add_constant(model, DType::int64, {std::ssize(axes)}, axes));
  }
  norm.inputs[0] = model.add({.type = type});
  Node centred{
      .op = "Sub", .inputs = {x, mean.outputs[0]}, .outputs = {norm.inputs[0]}, .step = norm.step};
  nodes.push_back(std::move(mean));
  nodes.push_back(std::move(centred));
}

}  // namespace

Offsets::Offsets(const Model& model) : model_(model), found_(model.tensors.size()) {
  for (const TensorId id : model.graph.inputs) {
    if (!model[id].is_weight) found_[static_cast<size_t>(id)] = true;
  }
  follow(model.graph);
}

void Offsets::follow(const Graph& graph) {
  const auto any = [&](const std::vector<TensorId>& ids) {
    return std::ranges::any_of(ids, [&](TensorId id) { return has(id); });
  };
  for (const Node& node : graph.nodes) {
    if (arrives_at(node)) note(node.outputs);
    for_each_subgraph(node, [&](const Graph& inner) {
      if (any(node.inputs)) note(inner.inputs);
      follow(inner);
      if (any(inner.outputs)) note(node.outputs);
    });
  }
}

bool Offsets::arrives_at(const Node& node) const {
  if (keeps_offset(node)) return has(node.inputs[0]);
  if (node.is("Where")) return has(node.inputs[1]) || has(node.inputs[2]);
  // A factor that varies, as a gate does, makes the deviation as large as the mean.
  if (node.is("Mul")) {
    const auto is_steady = [&](TensorId id) { return has(id) || model_[id].data; };
    return is_steady(node.inputs[0]) && is_steady(node.inputs[1]) &&
           (has(node.inputs[0]) || has(node.inputs[1]));
  }
  return is_among(node, {"Add", "Concat", "Max", "Min", "Sub", "Sum"}) &&
         std::ranges::any_of(node.inputs, [&](TensorId id) {
           const bool shifts = is_among(node, {"Add", "Sub"});
           return has(id) || (shifts && std::abs(lone_constant(model_, id).value_or(0)) >= 10);
         });
}

void Offsets::note(const std::vector<TensorId>& ids) {
  for (const TensorId id : ids) {
    if (id != no_tensor) found_[static_cast<size_t>(id)] = true;
  }
}

void centre_offset_norms(Model& model, const Target& target) {
  if (!target.allows("ReduceMean") || !target.allows("Sub")) return;
  const Offsets offsets(model);
  const auto is_at_risk = [&](const Node& node) {
    return node.is("LayerNormalization") && node.outputs.size() == 1 &&
           offsets.has(node.inputs[0]) && model[node.inputs[0]].type.shape &&
           model[node.inputs[0]].type.dtype == DType::float32;
  };
  for_each_graph(model.graph, [&](Graph& graph) {
    if (std::ranges::none_of(graph.nodes, is_at_risk)) return;
    std::vector<Node> nodes;
    for (Node& node : graph.nodes) {
      if (is_at_risk(node)) centre(model, node, nodes);
      nodes.push_back(std::move(node));
    }
    graph.nodes = std::move(nodes);
  });
}

}  // namespace opweave::core
