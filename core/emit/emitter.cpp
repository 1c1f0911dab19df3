#include "core/emit/emitter.hpp"

#include "core/build/infer.hpp"
#include "core/emit/checks.hpp"
#include "core/emit/conversions.hpp"
#include "core/optimize/derived_weights.hpp"
#include "core/optimize/simplify.hpp"

namespace opweave::core {

bool Emitter::is_rewriting(const Node& node) const {
  return std::ranges::any_of(running_, [&](const RunningRow& each) {
    const std::string_view op = each.call->signature->name;
    return op.starts_with("onnx::") && op.substr(6) == node.op;
  });
}

void Emitter::roll_back(const Mark& mark) {
  builder_.roll_back(mark.builder);
  journal_.report.diagnostics.resize(mark.warnings);
  journal_.report.rewrites.resize(mark.rewrites);
}

void Emitter::note_rewrite(Rewrite rewrite, const Mark& start) {
  rewrite.step = journal_.step;
  for (const Node& node : builder_.nodes_since(start.builder))
    rewrite.nodes.push_back(node.domain.empty() ? node.op : node.domain + "::" + node.op);
  // Before those of the nodes that it led to.
  std::vector<Rewrite>& all = journal_.report.rewrites;
  all.insert(all.begin() + static_cast<int64_t>(start.rewrites), std::move(rewrite));
}

// Arithmetic on weights ends at the first node that is not part of it.
void Emitter::fold_inputs(Node& node) {
  if (!settings_.optimize || std::ranges::none_of(running_, &RunningRow::folds_weights)) return;
  if (node.domain.empty() && node.op != "DequantizeLinear" &&
      builder_.derivation_of(node).steps > 0) {
    return;
  }
  for (TensorId& id : node.inputs) {
    if (id == no_tensor || !builder_.derivation(id).computes) continue;
    if (const TensorId weight = as_constant(builder_, id); weight != no_tensor) id = weight;
  }
}

Tensors Emitter::append(Node node, const Types& types) {
  for (TensorId& input : node.inputs) input = realize(input);
  node.outputs = mapped(types, [&](const Type& type) { return builder_.add_tensor(type); });
  node.step = journal_.step;
  Tensors outputs = node.outputs;
  builder_.append(std::move(node));
  return outputs;
}

template <class Emit>
Tensors Emitter::share(const Node& node, const Emit& emit_new) {
  std::optional<std::string> key =
      settings_.optimize && node.op != "Identity" ? subexpression_key(node) : std::nullopt;
  if (!key) return emit_new();
  if (node.spelling == Spelling::exact) key->append(" exact");
  if (const Tensors* earlier = builder_.recall(*key)) return *earlier;
  Tensors outputs = emit_new();
  builder_.remember(std::move(*key), outputs);
  return outputs;
}

Tensors Emitter::emit_simplified(Node node, const Types& types) {
  if (node.spelling == Spelling::draft && types.size() == 1) {
    if (node.op == "Identity") return {node.inputs[0]};
    if (const auto contents = infer_contents(node, types[0], builder_))
      return {builder_.add_sizes(*contents, !types[0].shape->empty())};
    // Older opsets need axes and the like as constants, whether or not we optimise.
    const bool is_vector = types[0].shape && types[0].shape->size() <= 1;
    const auto folded =
        settings_.optimize || is_vector ? fold_constants({node, types[0], builder_}) : std::nullopt;
    if (folded) return {*folded};
  }
  return share(node, [&] {
    const size_t known = model().tensors.size();
    node.computes_size |= realizing_ > 0;
    node.outputs = gate_.admit(node, types);
    const auto is_new = [&](TensorId id) {
      return static_cast<size_t>(id) >= known && builder_.is_computed_here(id);
    };
    if (node.spelling == Spelling::draft && std::ranges::all_of(node.outputs, is_new))
      builder_.set_origin(node);
    return node.outputs;
  });
}

Tensors Emitter::emit(Node node, const Types& types) {
  if (!node.domain.empty()) return append(std::move(node), types);
  if (node.spelling == Spelling::exact) return share(node, [&] { return append(node, types); });
  if (settings_.optimize && node.spelling == Spelling::draft && types.size() == 1) {
    Node simpler = node;
    simplify({simpler, types[0], builder_});
    const bool has_changed = simpler.op != node.op || simpler.inputs != node.inputs ||
                             simpler.attributes.size() != node.attributes.size();
    // A rewrite must not be simplified back into the node that it replaces.
    if (has_changed && !is_rewriting(simpler)) {
      const Mark start = mark();
      Tensors outputs;
      if (!catch_decline([&] { outputs = emit_simplified(std::move(simpler), types); }))
        return outputs;
      roll_back(start);
    }
  }
  return emit_simplified(std::move(node), types);
}

Tensors Emitter::emit(Node node) {
  while (!node.inputs.empty() && node.inputs.back() == no_tensor && node.op != "Loop")
    node.inputs.pop_back();
  fold_inputs(node);
  if (!node.domain.empty()) return append(node, Types(node.outputs.size()));
  const bool is_exact = node.spelling == Spelling::exact;
  const int opset = is_exact ? model().opset : draft_opset;
  const OnnxSchema* schema = find_onnx_schema(node.op, opset);
  if (schema == nullptr || schema->is_deprecated)
    throw Declined("opset " + std::to_string(opset) + " has no " + node.op);
  const Types types = infer_types(*schema, node, builder_);
  if (is_exact) gate_.check_exact(*schema, node, types);
  return emit(std::move(node), types);
}

TensorId Emitter::emit(const char* op, Tensors inputs, std::vector<Attribute> attributes,
                       Spelling spelling) {
  Node node{"", op, std::move(inputs), {no_tensor}, std::move(attributes)};
  node.spelling = spelling;
  return emit(std::move(node)).front();
}

Graph Emitter::end_graph(const Values& outputs) {
  Tensors tensors;
  std::set<TensorId> taken;
  Tensors checks = builder_.checks();
  for (const Value& output : outputs) {
    TensorId id = realize(to_boundary(*this, output));
    // A runtime computes all outputs or fails, so one of them is enough.
    if (const Type& type = builder_.type(id); type.shape && !type.is_sequence && !type.is_optional)
      id = wait_for(*this, id, std::exchange(checks, {}));
    const auto is_own = [&] { return builder_.is_computed_here(id) && taken.insert(id).second; };
    if (!is_own()) {
      id = emit("Identity", {id}, {}, Spelling::verbatim);
      if (!is_own())
        throw Declined("an output needs an Identity node, which the target does not allow");
    }
    tensors.push_back(id);
  }
  if (!checks.empty() && !outputs.empty())
    throw Declined("a check needs an output that is a tensor of known rank");
  return builder_.end_graph(std::move(tensors));
}

}  // namespace opweave::core
