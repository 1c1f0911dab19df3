#include "core/fit/emit_anew.hpp"

namespace opweave::core {
namespace {

class Walk {
 public:
  Walk(Emitter& emitter, const NodeEmitter& emit_node,
       const std::function<void(TensorId, TensorId)>& on_input)
      : emitter_(emitter), emit_node_(emit_node), on_input_(on_input) {}

  /// Into the innermost graph of the builder, which it ends.
  Graph emit(Graph draft) {
    for (const TensorId id : draft.inputs) {
      const TensorId input = builder_.add_input(model_[id].type);
      model_[input] =
          std::exchange(model_[id], {.type = model_[id].type, .held_sizes = model_[id].held_sizes});
      replace(id, input);
      if (on_input_) on_input_(id, input);
    }
    for (Node& node : draft.nodes) emit(std::move(node));
    const Values outputs = mapped(draft.outputs, [&](TensorId id) { return Value(find(id)); });
    Graph graph = emitter_.end_graph(outputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      model_[graph.outputs[i]].type = model_[draft.outputs[i]].type;
      model_[graph.outputs[i]].name = model_[draft.outputs[i]].name;
    }
    return graph;
  }

 private:
  TensorId find(TensorId id) const {
    return id == no_tensor || new_[static_cast<size_t>(id)] == no_tensor
               ? id
               : new_[static_cast<size_t>(id)];
  }

  // Rows may compute with sizes, so those that the tensor holds become known again.
  void replace(TensorId id, TensorId now) {
    new_[static_cast<size_t>(id)] = now;
    if (builder_.is_pending(now)) return;
    const bool is_vector = builder_.type(now).shape != Shape{};
    for (const Shape& sizes : std::vector(model_[id].held_sizes)) {
      if (!is_vector) builder_.add_source(sizes[0], {now});
      builder_.set_computed(builder_.add_sizes(sizes, is_vector), now);
    }
  }

  // The tensor that told a symbol may be gone, if only a size made of it was needed.
  bool is_told(Size size) const {
    Sizes& sizes = model_.sizes;
    return std::ranges::all_of(sizes.symbols(size), [&](uint32_t id) {
      return sizes.atom(id).origin == Sizes::Origin::input ||
             builder_.source(sizes.size_of_atom(id)) != nullptr;
    });
  }

  TensorId as_input(TensorId id, const Node& node) {
    if (id == no_tensor || node.computes_size || model_[id].held_sizes.empty()) return find(id);
    const Shape sizes = model_[id].held_sizes.back();
    if (!std::ranges::all_of(sizes, [&](Size size) { return is_told(size); })) return find(id);
    return builder_.add_sizes(sizes, builder_.type(find(id)).shape != Shape{});
  }

  void emit(Node node) {
    for (Attribute& attribute : node.attributes) {
      auto* inner = std::get_if<std::shared_ptr<Graph>>(&attribute.value);
      if (inner == nullptr) continue;
      // A copy, as a plugin may give one subgraph to several nodes.
      builder_.begin_subgraph();
      *inner = std::make_shared<Graph>(emit(**inner));
    }
    emitter_.journal().step = node.step;
    for (TensorId& id : node.inputs) id = as_input(id, node);
    if (node.computes_size && node.spelling == Spelling::draft) node.spelling = Spelling::verbatim;
    const Types types = mapped(node.outputs, [&](TensorId id) { return model_[id].type; });
    const Tensors outputs = emit_node_(node, types);
    for (size_t i = 0; i < outputs.size(); ++i) replace(node.outputs[i], outputs[i]);
  }

  Emitter& emitter_;
  const NodeEmitter& emit_node_;
  const std::function<void(TensorId, TensorId)>& on_input_;
  Builder& builder_ = emitter_.builder();
  Model& model_ = emitter_.model();
  /// For each tensor of the draft.
  Tensors new_ = Tensors(model_.tensors.size(), no_tensor);
};

}  // namespace

void emit_anew(Emitter& emitter, const NodeEmitter& emit_node,
               const std::function<void(TensorId, TensorId)>& on_input) {
  Model& model = emitter.model();
  model.graph = Walk(emitter, emit_node, on_input).emit(std::exchange(model.graph, {}));
}

}  // namespace opweave::core
