// The ONNX graph: what lowering makes, the optimiser changes and the writer stores.
#pragma once

#include <memory>
#include <variant>

#include "core/graph/type.hpp"
#include "core/tensor/tensor_data.hpp"

namespace opweave::core {

/// An index into `Model::tensors`.
enum class TensorId : uint32_t {};
/// An omitted input or output of a node.
inline constexpr auto no_tensor = static_cast<TensorId>(UINT32_MAX);

struct Tensor {
  Type type = {};
  /// Unique among the tensors in use, once the model is finished.
  std::string name = {};
  /// Set for a constant, which is written as an initializer of the main graph.
  std::shared_ptr<const TensorData> data = {};
  /// A constant of the program, named as in its `state_dict`, rather than one made by lowering.
  bool is_weight = false;
  /// What an int64 tensor of rank 0 or 1 holds at run time, in each spelling that is known.
  std::vector<Shape> held_sizes = {};
};

struct Graph;

struct Attribute {
  using Value = std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>,
                             std::vector<std::string>, std::shared_ptr<const TensorData>,
                             std::shared_ptr<Graph>, Type>;
  std::string name;
  Value value;
};

enum class Spelling : uint8_t {
  /// As in opset 26. The node may be simplified, folded, shared or rewritten.
  draft,
  /// As in opset 26, but there must be a node: it is only rewritten if it cannot pass.
  verbatim,
  /// As in the opset being written. The node passes as it is, or not at all.
  exact
};

struct Node {
  /// Empty for ONNX's own.
  std::string domain = {};
  std::string op = {};
  std::vector<TensorId> inputs = {};
  std::vector<TensorId> outputs = {};
  std::vector<Attribute> attributes = {};
  /// The step that emitted it: an index into `Report::steps`.
  uint32_t step = 0;
  std::string name = {};
  Spelling spelling = Spelling::draft;
  /// It is a step in computing a size at run time.
  bool computes_size = false;

  bool is(std::string_view standard_op) const { return domain.empty() && op == standard_op; }
  template <class T>
  const T* attribute(std::string_view wanted) const {
    for (const Attribute& each : attributes) {
      if (each.name == wanted) return std::get_if<T>(&each.value);
    }
    return nullptr;
  }
  template <class T>
  T attribute_or(std::string_view wanted, T otherwise) const {
    const T* found = attribute<T>(wanted);
    return found != nullptr ? *found : otherwise;
  }
};

struct Graph {
  std::vector<TensorId> inputs = {};
  /// In an order in which they can run.
  std::vector<Node> nodes = {};
  std::vector<TensorId> outputs = {};
};

/// A local function. Its body has no constants: they are among its inputs, or Constant nodes.
struct Function {
  std::string domain = {};
  std::string name = {};
  Graph body = {};
};

struct Model {
  int opset = 0;
  int ir_version = 0;
  /// The versions of the other domains in use.
  std::map<std::string, int> domains = {};
  Sizes sizes = {};
  /// May hold tensors that nothing uses any more; those are not written.
  std::vector<Tensor> tensors = {};
  /// A constant among its inputs is an initializer that the user may override.
  Graph graph = {};
  std::vector<Function> functions = {};
  /// Keys and values, for `metadata_props`.
  std::vector<std::pair<std::string, std::string>> metadata = {};

  Tensor& operator[](TensorId id) { return tensors[static_cast<size_t>(id)]; }
  const Tensor& operator[](TensorId id) const { return tensors[static_cast<size_t>(id)]; }
  TensorId add(Tensor tensor) {
    tensors.push_back(std::move(tensor));
    return static_cast<TensorId>(tensors.size() - 1);
  }
};

template <class Visit>
void for_each_subgraph(const Node& node, const Visit& visit) {
  for (const Attribute& attribute : node.attributes) {
    if (const auto* graph = std::get_if<std::shared_ptr<Graph>>(&attribute.value)) visit(**graph);
  }
}

/// Visits `graph` and all graphs within it, outer ones first.
template <class GraphType, class Visit>
void for_each_graph(GraphType& graph, const Visit& visit) {
  visit(graph);
  for (const Node& node : graph.nodes) {
    for_each_subgraph(node, [&](GraphType& inner) { for_each_graph(inner, visit); });
  }
}

}  // namespace opweave::core
