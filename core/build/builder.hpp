// The ONNX graph while it grows. It only ever appends, so any attempt can be undone.
#pragma once

#include <deque>
#include <unordered_map>

#include "core/graph/value.hpp"

namespace opweave::core {

class Builder {
 public:
  /// Where a size can be read at run time.
  struct Source {
    TensorId tensor = no_tensor;
    /// Absent if the tensor's one element is the size.
    std::optional<int64_t> axis = {};
  };
  struct Mark {
    size_t depth, nodes, tensors, memos, sources, checks;
  };
  /// How a tensor is computed from constants alone, of which one at least is a weight.
  struct Derivation {
    /// The nodes that it takes, each counted once for each use; 0 if it is not so computed.
    int steps = 0;
    /// It takes more than views and casts between plain dtypes.
    bool computes = false;
  };

  /// Of the tensors that the model has already, only the constants can be used.
  explicit Builder(Model& model);

  Model& model() { return model_; }
  const Model& model() const { return model_; }
  Sizes& sizes() { return model_.sizes; }
  const Type& type(TensorId id) const { return model_[id].type; }

  /// A tensor of the graph being built, for a node to compute.
  TensorId add_tensor(Type type);
  TensorId add_input(Type type);
  /// Equal constants are one tensor.
  TensorId add_constant(std::shared_ptr<const TensorData> data);
  TensorId add_weight(std::shared_ptr<const TensorData> data, std::string name);
  /// An int64 tensor of rank 0 or 1 with these contents. Unless they are static it is pending: no
  /// node computes it until one needs it.
  TensorId add_sizes(const Shape& contents, bool is_vector = true);
  void set_type(TensorId id, Type type);

  bool is_pending(TensorId id) const { return facts(id).contents.has_value(); }
  /// Null unless the tensor's contents are fixed when the model is written.
  const TensorData* constant(TensorId id) const;
  /// The same of a number, or of all in a list.
  bool is_constant(const Value& value) const;
  /// Of a short int64 tensor of rank 0 or 1.
  std::optional<Shape> contents(TensorId id) const;
  /// Whether the graph being built can use the tensor.
  bool is_visible(TensorId id) const;

  /// The node that computes a tensor, as it was asked for in the spelling of opset 26; or null.
  const Node* origin(TensorId id) const { return facts(id).origin.get(); }
  void set_origin(const Node& node);

  Derivation derivation(TensorId id) const { return facts(id).derivation; }
  /// That of the node's result.
  Derivation derivation_of(const Node& node) const;
  /// The weights that were made from others, by a key that says how. Nothing undoes them.
  std::unordered_map<std::string, std::vector<TensorId>>& made_weights() { return made_weights_; }

  /// Throws Declined if an input is not visible.
  void append(Node node);
  /// Those of the innermost graph, which must be the one that was marked.
  std::span<const Node> nodes_since(const Mark& mark) const {
    return std::span(open_.back().graph.nodes).subspan(mark.nodes);
  }

  /// What computes a pending tensor, or `no_tensor`.
  TensorId computed(TensorId pending) const;
  void set_computed(TensorId pending, TensorId tensor);

  /// Tensors noted under a key, which are forgotten when they stop being visible.
  const std::vector<TensorId>* recall(const std::string& key) const;
  void remember(std::string key, std::vector<TensorId> tensors);

  const Source* source(Size size) const;
  /// Those that have one, oldest first.
  const std::vector<Size>& sourced_sizes() const { return source_log_; }
  /// No size is read from an inner tensor of a higher rank, as such tensors are to be merged away.
  void limit_source_rank(size_t rank) { highest_source_rank_ = rank; }
  /// The first source of a size stands.
  void add_source(Size size, Source source);

  /// The results of the innermost graph's checks, which its outputs must wait for.
  std::vector<TensorId>& checks() { return open_.back().checks; }

  Mark mark() const;
  /// Also abandons the subgraphs begun since.
  void roll_back(const Mark& mark);

  /// The main graph has depth 1.
  size_t depth() const { return open_.size(); }
  void begin_subgraph();
  /// Ends the innermost graph; at last, the main one.
  Graph end_graph(std::vector<TensorId> outputs);
  /// Whether a node of the innermost graph computes the tensor.
  bool is_computed_here(TensorId id) const;

 private:
  static constexpr uint32_t everywhere = 0;
  static constexpr uint32_t nowhere = UINT32_MAX;

  struct Facts {
    uint32_t scope = everywhere;
    bool is_input = false;
    std::optional<Shape> contents = {};
    std::shared_ptr<const Node> origin = {};
    Derivation derivation = {};
  };
  struct OpenGraph {
    Graph graph;
    uint32_t scope;
    Mark start;
    std::vector<TensorId> checks = {};
  };

  const Facts& facts(TensorId id) const { return facts_[static_cast<size_t>(id)]; }
  Facts& facts(TensorId id) { return facts_[static_cast<size_t>(id)]; }
  TensorId add(Tensor tensor, uint32_t scope);
  void forget_since(const Mark& mark);

  Model& model_;
  std::deque<Facts> facts_;
  std::vector<OpenGraph> open_;
  uint32_t scope_count_ = 0;
  std::unordered_map<std::string, TensorId> constants_;
  std::map<std::pair<bool, Shape>, TensorId> size_tensors_;
  std::unordered_map<std::string, std::vector<TensorId>> memos_;
  std::vector<const std::string*> memo_log_;
  std::map<Size, Source> sources_;
  std::vector<Size> source_log_;
  size_t highest_source_rank_ = SIZE_MAX;
  std::unordered_map<std::string, std::vector<TensorId>> made_weights_;
};

/// Appends the bytes of plain values, to make keys.
template <class T>
void append_bytes(std::string& key, std::span<const T> values) {
  const size_t count = values.size();
  key.append(reinterpret_cast<const char*>(&count), sizeof count);
  if (count > 0) key.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

/// Equal for tensors of equal type and contents.
std::string key_of(const TensorData& data);

}  // namespace opweave::core
