#include "core/lower/emit.hpp"

#include <algorithm>
#include <utility>

#include "core/build/infer.hpp"
#include "core/lower/checks.hpp"
#include "core/lower/conversions.hpp"
#include "core/lower/dispatch.hpp"
#include "core/lower/legality.hpp"
#include "core/optimize/simplify.hpp"

namespace opweave::core {
namespace {

using Tensors = std::vector<TensorId>;

Tensors append(Lowering& lowering, Node node, const std::vector<Type>& types) {
  for (TensorId& input : node.inputs) input = realize(lowering, input);
  for (size_t i = 0; i < types.size(); ++i) node.outputs[i] = lowering.builder.add_tensor(types[i]);
  node.step = lowering.step;
  Tensors outputs = node.outputs;
  lowering.builder.append(std::move(node));
  return outputs;
}

/// Gives the node to the rows for its op that `wanted` picks.
std::optional<Tensors> rewrite(Lowering& lowering, const Node& node, const std::vector<Type>& types,
                               Request::Rows wanted, std::vector<Attempt>& attempts) {
  Request request{.rows = wanted};
  for (const Type& type : types) request.expected.push_back(expected_of(type));
  const std::optional<Value> result = try_dispatch(lowering, call_of(lowering, node), request);
  attempts.insert(attempts.end(), request.attempts.begin(), request.attempts.end());
  if (!result) return std::nullopt;
  Tensors outputs;
  for (const Value& output : result->flattened()) outputs.push_back(output.tensor());
  return outputs;
}

Tensors legalize(Lowering& lowering, const Node& node, const std::vector<Type>& types) {
  std::vector<Attempt> attempts;
  if (lowering.registry.has_overrides("onnx::" + node.op)) {
    if (auto outputs = rewrite(lowering, node, types, Request::Rows::overrides, attempts))
      return *outputs;
  }
  Node fitted = node;
  const std::optional<std::string> obstacle = fit_to_opset(lowering, fitted, types);
  const size_t avoided_before = lowering.avoided_count;
  if (obstacle || is_avoided(lowering, node, types)) {
    if (auto outputs = rewrite(lowering, node, types, Request::Rows::others, attempts))
      return *outputs;
  }
  if (!obstacle) return append(lowering, std::move(fitted), types);
  // An older spelling that the target would rather avoid is still better than none.
  if (lowering.avoided_count > avoided_before && !lowering.keeps_avoided) {
    lowering.keeps_avoided = true;
    const auto outputs = rewrite(lowering, node, types, Request::Rows::others, attempts);
    lowering.keeps_avoided = false;
    if (outputs) return *outputs;
  }
  throw Declined(attempts.empty() ? *obstacle
                                  : *obstacle + ", and rewriting it fails: " + summarize(attempts));
}

template <class Emit>
Tensors shared_with_earlier(Lowering& lowering, const Node& node, const char* spelling,
                            const Emit& emit_new) {
  std::optional<std::string> key =
      lowering.options.optimize ? subexpression_key(node) : std::nullopt;
  if (!key) return emit_new();
  if (const Tensors* earlier = lowering.builder.recall(key->append(spelling))) return *earlier;
  Tensors outputs = emit_new();
  lowering.builder.remember(std::move(*key), outputs);
  return outputs;
}

bool is_being_rewritten(const Lowering& lowering, const Node& node) {
  return std::ranges::any_of(lowering.running, [&](const Lowering::Running& each) {
    const std::string_view op = each.call->signature->name;
    return op.starts_with("onnx::") && op.substr(6) == node.op;
  });
}

Tensors emit_exact(Lowering& lowering, const Node& node) {
  const OnnxSchema* schema = find_onnx_schema(node.op, lowering.model.opset);
  if (schema == nullptr || schema->is_deprecated) {
    throw Declined("opset " + std::to_string(lowering.model.opset) + " has no " + node.op);
  }
  const std::vector<Type> types = infer_exact_types(*schema, node, lowering.builder);
  if (auto obstacle = find_obstacle(lowering, *schema, node, types)) throw Declined(*obstacle);
  if (!lowering.keeps_avoided && is_being_rewritten(lowering, node) &&
      is_avoided(lowering, node, types)) {
    ++lowering.avoided_count;
    throw Declined("the target avoids this " + node.op);
  }
  return shared_with_earlier(lowering, node, " exact",
                             [&] { return append(lowering, node, types); });
}

Tensors emit_checked(Lowering& lowering, Node node, const std::vector<Type>& types,
                     Spelling spelling) {
  Builder& builder = lowering.builder;
  const Emission emission{node, types[0], builder};
  if (spelling == Spelling::newest && types.size() == 1) {
    if (node.op == "Identity") return {node.inputs[0]};
    if (const auto contents = infer_contents(node, types[0], builder)) {
      return {builder.add_sizes(*contents, !types[0].shape->empty())};
    }
    // Older opsets need axes and the like as constants, whether or not we optimise.
    const bool is_vector = types[0].shape && types[0].shape->size() <= 1;
    const auto folded =
        lowering.options.optimize || is_vector ? fold_constants(emission) : std::nullopt;
    if (folded) return {*folded};
  }
  const auto emit_new = [&] {
    const size_t known = lowering.model.tensors.size();
    node.outputs = legalize(lowering, node, types);
    const auto is_new = [&](TensorId id) {
      return static_cast<size_t>(id) >= known && builder.is_computed_here(id);
    };
    if (spelling == Spelling::newest && std::ranges::all_of(node.outputs, is_new))
      builder.set_origin(node);
    return node.outputs;
  };
  return node.op == "Identity" ? emit_new() : shared_with_earlier(lowering, node, "", emit_new);
}

}  // namespace

Tensors emit(Lowering& lowering, Node node, Spelling spelling) {
  while (!node.inputs.empty() && node.inputs.back() == no_tensor && node.op != "Loop")
    node.inputs.pop_back();
  if (!node.domain.empty()) return append(lowering, node, std::vector<Type>(node.outputs.size()));
  if (spelling == Spelling::exact) return emit_exact(lowering, node);

  const OnnxSchema* schema = find_onnx_schema(node.op, newest_opset);
  if (schema == nullptr || schema->is_deprecated) throw Declined("opset 26 has no " + node.op);
  const std::vector<Type> types = infer_types(*schema, node, lowering.builder);
  if (lowering.options.optimize && spelling == Spelling::newest && types.size() == 1) {
    Node simpler = node;
    simplify({simpler, types[0], lowering.builder});
    const bool has_changed = simpler.op != node.op || simpler.inputs != node.inputs ||
                             simpler.attributes.size() != node.attributes.size();
    // A rewrite must not be simplified back into the node that it replaces.
    if (has_changed && !is_being_rewritten(lowering, simpler)) {
      const Lowering::Mark mark = lowering.mark();
      Tensors outputs;
      if (!catch_decline(
              [&] { outputs = emit_checked(lowering, std::move(simpler), types, spelling); }))
        return outputs;
      lowering.roll_back(mark);
    }
  }
  return emit_checked(lowering, std::move(node), types, spelling);
}

TensorId emit(Lowering& lowering, const char* op, Tensors inputs,
              std::vector<Attribute> attributes) {
  return emit(lowering, {.op = op,
                         .inputs = std::move(inputs),
                         .outputs = {no_tensor},
                         .attributes = std::move(attributes)})
      .front();
}

Graph end_graph(Lowering& lowering, const Values& outputs) {
  Tensors tensors;
  std::set<TensorId> taken;
  std::vector<TensorId> checks = lowering.builder.checks();
  for (const Value& output : outputs) {
    TensorId id = realize(lowering, to_boundary(lowering, output));
    // A runtime computes all outputs or fails, so one of them is enough.
    if (const Type& type = lowering.builder.type(id);
        type.shape && !type.is_sequence && !type.is_optional)
      id = wait_for(lowering, id, std::exchange(checks, {}));
    const auto is_own = [&] {
      return lowering.builder.is_computed_here(id) && taken.insert(id).second;
    };
    if (!is_own()) {
      id = emit(lowering, {.op = "Identity", .inputs = {id}, .outputs = {no_tensor}},
                Spelling::verbatim)
               .front();
      if (!is_own())
        throw Declined("an output needs an Identity node, which the target does not allow");
    }
    tensors.push_back(id);
  }
  if (!checks.empty() && !outputs.empty())
    throw Declined("a check needs an output that is a tensor of known rank");
  return lowering.builder.end_graph(std::move(tensors));
}

}  // namespace opweave::core
