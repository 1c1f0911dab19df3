// ONNX Runtime's optimiser merges some neighbours that it must not: the result is wrong, or the
// model does not load. A copy between them keeps them apart. docs/runtimes.md lists the cases.
#include <algorithm>

#include "core/finish/offsets.hpp"
#include "core/finish/workarounds.hpp"

namespace opweave::core {
namespace {

using Ints = std::vector<int64_t>;

/// The optimiser moves a Transpose down through most ops. These say what may arrive at a tensor.
struct Transposes {
  bool any = false;
  bool moves_first_axis = false;
  /// Something else than one turn from channels last to channels first.
  bool is_unusual = false;
};

class Neighbours {
 public:
  explicit Neighbours(const Model& model)
      : model_(model),
        offsets_(model),
        producers_(model.tensors.size()),
        transposes_(model.tensors.size()) {}

  /// Nodes must come in the order in which they run.
  void add(const Node& node) {
    const Transposes arriving = transposes_after(node);
    for (const TensorId id : node.outputs) {
      if (id == no_tensor) continue;
      producers_[static_cast<size_t>(id)] = &node;
      transposes_[static_cast<size_t>(id)] = arriving;
    }
  }

  bool is_fused_wrongly(const Node& node, size_t slot, const Graph& graph) const {
    const TensorId input = node.inputs[slot];
    if (input == no_tensor || rank(input) < 0 || !node.domain.empty()) return false;
    if (is_among(node, {"MaxPool", "AveragePool"})) return is_padded_with_zeros(input);
    if (node.op == "Conv") return slot > 0 && is_padded_with_zeros(input);
    if (node.op == "Gather") return slot == 1 && is_range_unlike_slice(input, graph);
    if (is_among(node, {"Reshape", "Squeeze", "Unsqueeze"}))
      return slot == 0 && type(node.outputs[0]).static_shape() && has_computed_shape(input);
    if (node.op == "MatMul") return is_cast_with_batch_transposed(node, slot);
    if (node.op == "BatchNormalization") return slot == 0 && is_rearranged_product(input);
    if (node.op == "Mul") return is_false_reciprocal(input) || is_false_norm(node, slot);
    if (node.op != "Resize" || slot > 0) return false;
    // The kernel filters the last two axes, or the middle ones, and no others.
    return rank(input) == 4 && transposes(input).is_unusual &&
           node.attribute_or<std::string>("mode", "nearest") != "nearest";
  }

 private:
  const Type& type(TensorId id) const { return model_[id].type; }
  int64_t rank(TensorId id) const {
    const std::optional<Shape>& shape = type(id).shape;
    return shape ? std::ssize(*shape) : -1;
  }
  const Node* producer(TensorId id) const { return producers_[static_cast<size_t>(id)]; }
  const Transposes& transposes(TensorId id) const { return transposes_[static_cast<size_t>(id)]; }

  Transposes transposes_after(const Node& node) const {
    Transposes all;
    if (is_among(node, {"Attention", "BatchNormalization", "Conv", "ConvTranspose", "Einsum",
                        "Gemm", "InstanceNormalization", "LayerNormalization", "MatMul",
                        "RMSNormalization", "Reshape", "Shape"})) {
      return all;
    }
    for (const TensorId id : node.inputs) {
      if (id == no_tensor || !transposes(id).any || node.outputs[0] == no_tensor) continue;
      const bool is_renumbered = rank(id) != rank(node.outputs[0]);
      all.any = true;
      all.moves_first_axis |= transposes(id).moves_first_axis || is_renumbered;
      all.is_unusual |= transposes(id).is_unusual || is_renumbered;
    }
    if (!node.is("Transpose")) return all;
    const Ints order = node.attribute_or("perm", Ints{});
    all.moves_first_axis |= order.empty() || order[0] != 0;
    all.is_unusual |= all.any || order != Ints{0, 3, 1, 2};
    all.any = true;
    return all;
  }

  /// The input that takes the node's place if the optimiser removes it, or moves it away.
  TensorId passed_input(const Node& node) const {
    if (is_among(node, {"Cast", "Dropout", "Identity", "Transpose"})) return node.inputs[0];
    if (is_among(node, {"Expand", "Slice"}) && type(node.inputs[0]) == type(node.outputs[0]))
      return node.inputs[0];
    const bool adds = is_among(node, {"Add", "Sub"});
    if (!adds && !is_among(node, {"Mul", "Div"})) return no_tensor;
    const double neutral = adds ? 0 : 1;
    if (lone_constant(model_, node.inputs[1]) == neutral) return node.inputs[0];
    const bool commutes = is_among(node, {"Add", "Mul"});
    return commutes && lone_constant(model_, node.inputs[0]) == neutral ? node.inputs[1]
                                                                        : no_tensor;
  }

  /// What the tensor is, once such nodes are gone. The search is short, to keep the pass linear.
  TensorId source(TensorId id) const {
    for (int step = 0; step < 8 && producer(id) != nullptr; ++step) {
      const TensorId passed = passed_input(*producer(id));
      if (passed == no_tensor) break;
      id = passed;
    }
    return id;
  }
  const Node* made_by(TensorId id, std::string_view op) const {
    const Node* node = producer(source(id));
    return node != nullptr && node->is(op) ? node : nullptr;
  }
  const Node* operand_made_by(const Node* node, std::string_view op) const {
    for (size_t slot = 0; node != nullptr && slot < node->inputs.size(); ++slot) {
      const Node* found =
          node->inputs[slot] != no_tensor ? made_by(node->inputs[slot], op) : nullptr;
      if (found != nullptr) return found;
    }
    return nullptr;
  }

  // It becomes the next node's own padding, which a pool ignores, and which is not a weight's.
  bool is_padded_with_zeros(TensorId id) const {
    const Node* pad = made_by(id, "Pad");
    if (pad == nullptr || pad->attribute_or<std::string>("mode", "constant") != "constant")
      return false;
    if (pad->inputs.size() < 3) return pad->attribute_or("value", 0.0F) == 0;
    return lone_constant(model_, pad->inputs[2]).value_or(0) == 0;
  }

  // The Gather becomes a Slice, whose negative bounds count from the end, and the Range is removed.
  bool is_range_unlike_slice(TensorId id, const Graph& graph) const {
    const Node* range = made_by(id, "Range");
    if (range == nullptr) return false;
    // Of a rising range, a limit that is read from data is no lower than the start, or eager fails.
    return lowest(range->inputs[0]).value_or(-1) < 0 || lowest(range->inputs[1]).value_or(0) < 0 ||
           lowest(range->inputs[2]).value_or(-1) < 0 ||
           std::ranges::count(graph.outputs, range->outputs[0]) > 0;
  }
  std::optional<double> lowest(TensorId id) const {
    const std::vector<Shape>& held = model_[id].held_sizes;
    if (!held.empty() && held.back().size() == 1) return model_.sizes.range(held.back()[0]).lowest;
    return lone_constant(model_, id);
  }

  // The optimiser begins to swap the two, gives up over the ranks, and crashes on what it left.
  // The runtime puts a Cast of its own before a float16 MatMul.
  bool is_cast_with_batch_transposed(const Node& product, size_t slot) const {
    const TensorId id = product.inputs[slot];
    const bool is_cast =
        type(id).dtype == DType::float16 || (producer(id) != nullptr && producer(id)->is("Cast"));
    return is_cast && rank(id) > 2 && rank(id) != rank(product.inputs[1 - slot]) &&
           transposes(id).moves_first_axis;
  }

  // A chain of reshapes with a static result becomes one, which has no place for that shape.
  bool has_computed_shape(TensorId id) const {
    const Node* reshape = made_by(id, "Reshape");
    return reshape != nullptr && producer(reshape->inputs[1]) != nullptr;
  }

  // The norm is folded into the product's columns, though they are its channels no longer.
  bool is_rearranged_product(TensorId id) const {
    TensorId before = source(id);
    while (const Node* reshape = made_by(before, "Reshape")) before = source(reshape->inputs[0]);
    return before != id && rank(before) == 2 && made_by(before, "MatMul") != nullptr;
  }

  // (1 / x) * y becomes y / x, which rounds otherwise for integers, and loses the axes of the 1.
  bool is_false_reciprocal(TensorId id) const {
    const Node* div = made_by(id, "Div");
    return div != nullptr && lone_constant(model_, div->inputs[0]) == 1 &&
           (is_integer(type(id).dtype) || rank(div->inputs[0]) > rank(div->inputs[1]));
  }

  // Whatever has the ops of `x / sqrt(mean(x ** 2) + epsilon) * scale` is taken for that norm.
  bool is_false_norm(const Node& mul, size_t slot) const {
    const Node* div = made_by(mul.inputs[slot], "Div");
    const Node* root = operand_made_by(div, "Sqrt");
    const Node* add = operand_made_by(root, "Add");
    const Node* mean = operand_made_by(add, "ReduceMean");
    const Node* power = operand_made_by(mean, "Pow");
    if (power == nullptr) return false;
    const TensorId x = power->inputs[0];
    const bool is_norm = type(x).dtype == DType::float32 && rank(x) > 1 &&
                         lone_constant(model_, power->inputs[1]) == 2 && keeps_axes(*mean) &&
                         lone_constant(model_, add->inputs[1]) &&
                         source(div->inputs[0]) == source(x) &&
                         type(mul.outputs[0]).shape == type(x).shape;
    // With a mean taken off before, it is a layer norm, whose kernel is less exact than these ops.
    const Node* sub = made_by(x, "Sub");
    const Node* centre = operand_made_by(sub, "ReduceMean");
    return !is_norm ||
           (centre != nullptr && (source(sub->inputs[0]) != source(centre->inputs[0]) ||
                                  !keeps_axes(*centre) || offsets_.has(sub->inputs[0])));
  }
  static bool keeps_axes(const Node& node) {
    return node.attribute_or<int64_t>("keepdims", 1) != 0;
  }

  const Model& model_;
  Offsets offsets_;
  std::vector<const Node*> producers_;
  std::vector<Transposes> transposes_;
};

/// The inputs to copy, by the first output of their node.
using Places = std::multimap<TensorId, size_t>;

void find_places(const Graph& graph, Neighbours& neighbours, Places& places) {
  for (const Node& node : graph.nodes) {
    for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
      if (neighbours.is_fused_wrongly(node, slot, graph)) places.emplace(node.outputs[0], slot);
    }
    for_each_subgraph(node, [&](const Graph& inner) { find_places(inner, neighbours, places); });
    neighbours.add(node);
  }
}

/// A node that copies a tensor, and that the optimiser keeps.
Node copy_for(const Node& user, const Type& type) {
  // A Transpose would be moved through the others.
  if (user.is("Resize")) return {.op = "DepthToSpace", .attributes = {{"blocksize", int64_t{1}}}};
  if (type.shape == Shape{}) return {.op = "Max"};
  return {.op = "Concat", .attributes = {{"axis", int64_t{0}}}};
}

}  // namespace

void prevent_false_fusions(Model& model, const Target& target) {
  Places places;
  Neighbours neighbours(model);
  find_places(model.graph, neighbours, places);
  if (places.empty()) return;
  for_each_graph(model.graph, [&](Graph& graph) {
    std::vector<Node> nodes;
    for (Node& node : graph.nodes) {
      const auto [first, last] = places.equal_range(node.outputs[0]);
      for (auto place = first; place != last; ++place) {
        TensorId& input = node.inputs[place->second];
        Node copy = copy_for(node, model[input].type);
        if (!target.allows(copy.op)) continue;
        copy.inputs = {input};
        input = model.add({.type = model[input].type});
        copy.outputs = {input};
        copy.step = node.step;
        nodes.push_back(std::move(copy));
      }
      nodes.push_back(std::move(node));
    }
    graph.nodes = std::move(nodes);
  });
}

}  // namespace opweave::core
