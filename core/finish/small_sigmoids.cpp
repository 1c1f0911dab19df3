// ONNX Runtime's Sigmoid is off by up to 1e-7, which is all of its value below an input of -16.
// That is harmless in a gate, where the kernel is worth its speed, but not before a logarithm.
#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/finish/workarounds.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

/// What becomes of a tensor's values near zero.
enum class Use : uint8_t { absolute, relative, logarithm };

// Small values stay small in these, and may be all that there is.
bool passes_small_values(const Node& node) {
  static const std::vector<std::string_view> ops = split(
      "Abs Add AveragePool Cast Clip Compress Concat CumProd CumSum Div Expand Flatten Gather "
      "GatherElements GatherND GlobalAveragePool GlobalMaxPool Identity Max MaxPool Min Mul Neg "
      "Pad Pow ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Relu Reshape "
      "Resize ScatterElements ScatterND Slice Split Sqrt Squeeze Tile TopK Transpose Unsqueeze "
      "Where",
      ' ');
  return node.domain.empty() && std::ranges::count(ops, node.op) > 0;
}

class SigmoidRefiner {
 public:
  explicit SigmoidRefiner(Model& model) : model_(model), uses_(model.tensors.size()) {}

  void find_uses(const Graph& graph) {
    for (const Node& node : graph.nodes | std::views::reverse) {
      Use later = Use::absolute;
      for (const TensorId id : node.outputs) later = std::max(later, use_of(id));
      Use passed = passes_small_values(node) ? later : Use::absolute;
      for_each_subgraph(node, [&](const Graph& inner) {
        for (const TensorId id : inner.outputs) note(id, later);
        find_uses(inner);
        for (const TensorId id : inner.inputs) passed = std::max(passed, use_of(id));
      });
      for (size_t slot = 0; slot < node.inputs.size(); ++slot)
        note(node.inputs[slot], std::max(passed, own_use(node, slot)));
    }
  }

  void refine(Graph& graph) {
    const auto matters = [&](const Node& node) {
      return node.is("Sigmoid") && use_of(node.outputs[0]) != Use::absolute &&
             model_[node.outputs[0]].type.dtype == DType::float32;
    };
    if (std::ranges::none_of(graph.nodes, matters)) return;
    std::vector<Node> nodes;
    for (Node& node : graph.nodes) {
      if (matters(node)) {
        const auto append = [&](const char* op, std::vector<TensorId> inputs) {
          const TensorId output = model_.add({.type = model_[node.outputs[0]].type});
          nodes.push_back(
              {.op = op, .inputs = std::move(inputs), .outputs = {output}, .step = node.step});
          return output;
        };
        node.inputs = {append("Add", {append("Exp", {append("Neg", node.inputs)}), one()})};
        node.op = "Reciprocal";
      }
      nodes.push_back(std::move(node));
    }
    graph.nodes = std::move(nodes);
  }

  /// The runtime fuses x * sigmoid(x), which often runs on into a norm. It keeps that speed there.
  void spare_silus(const Graph& graph) {
    std::map<TensorId, TensorId> arguments;
    std::map<TensorId, int> other_users;
    for (const Node& node : graph.nodes) {
      if (node.is("Sigmoid") && use_of(node.outputs[0]) == Use::relative)
        arguments[node.outputs[0]] = node.inputs[0];
      for (const TensorId id : node.inputs) {
        const auto found = arguments.find(id);
        if (found == arguments.end()) continue;
        const bool is_silu = node.is("Mul") && std::ranges::count(node.inputs, found->second) > 0;
        other_users[id] += is_silu ? 0 : 1;
      }
    }
    for (const auto& [id, count] : other_users) {
      if (count == 0) uses_[static_cast<size_t>(id)] = Use::absolute;
    }
  }

 private:
  Use use_of(TensorId id) const {
    return static_cast<size_t>(id) < uses_.size() ? uses_[static_cast<size_t>(id)] : Use::absolute;
  }
  void note(TensorId id, Use use) {
    if (id != no_tensor) uses_[static_cast<size_t>(id)] = std::max(use, use_of(id));
  }

  Use own_use(const Node& node, size_t slot) const {
    if (is_among(node, {"Log", "ReduceLogSum"})) return Use::logarithm;
    const auto other_is_below = [&](double bound) {
      return std::abs(lone_constant(model_, node.inputs[1 - slot]).value_or(bound)) < bound;
    };
    const bool magnifies =
        is_among(node, {"ArgMax", "ArgMin", "LpNormalization", "Reciprocal", "Sqrt", "TopK"}) ||
        (node.is("Div") && (slot == 1 || other_is_below(1e-3))) ||
        (node.is("Mul") &&
         std::abs(lone_constant(model_, node.inputs[1 - slot]).value_or(0)) > 1e3) ||
        (node.is("Pow") && slot == 0 && lone_constant(model_, node.inputs[1]).value_or(0) < 1) ||
        (is_among(node, {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}) &&
         other_is_below(1e-3));
    return magnifies ? Use::relative : Use::absolute;
  }

  TensorId one() {
    if (one_ == no_tensor) {
      one_ = model_.add({.type = {DType::float32, Shape{}},
                         .data = TensorData::from_doubles(DType::float32, {}, std::array{1.0})});
    }
    return one_;
  }

  Model& model_;
  std::vector<Use> uses_;
  TensorId one_ = no_tensor;
};

}  // namespace

void refine_small_sigmoids(Model& model, const Target& target) {
  for (const char* op : {"Neg", "Exp", "Add", "Reciprocal"}) {
    if (!target.allows(op)) return;
  }
  bool has_sigmoid = false;
  for_each_graph(model.graph, [&](const Graph& graph) {
    has_sigmoid |= std::ranges::count(graph.nodes, "Sigmoid", &Node::op) > 0;
  });
  if (!has_sigmoid) return;
  SigmoidRefiner refiner(model);
  refiner.find_uses(model.graph);
  for_each_graph(model.graph, [&](Graph& graph) {
    refiner.spare_silus(graph);
    refiner.refine(graph);
  });
}

}  // namespace opweave::core
