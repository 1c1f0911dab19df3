#include "core/fit/fitter.hpp"

#include "core/optimize/simplify.hpp"

namespace opweave::core {

Tensors Fitter::fit(const Node& node, const Types& types) {
  RowSearch search;
  Tensors outputs;
  const auto rewrite = [&](RowSearch::Rows rows) {
    search.rows = rows;
    search.expected = mapped(types, expected_of);
    const auto result =
        dispatcher_.try_rows(call_of(emitter_.builder(), dispatcher_.registry(), node), search);
    if (result) outputs = mapped(result->flattened(), &Value::tensor);
    return result.has_value();
  };
  if (dispatcher_.registry().has_overrides("onnx::" + node.op) &&
      rewrite(RowSearch::Rows::overrides))
    return outputs;
  Node respelled = node;
  const Obstacle obstacle = legality_.respell(respelled, types);
  const size_t avoided_before = avoided_count_;
  if ((obstacle || legality_.is_avoided(node, types)) && rewrite(RowSearch::Rows::others))
    return outputs;
  if (!obstacle) return emitter_.append(std::move(respelled), types);
  // An older spelling that the target would rather avoid is still better than none.
  if (avoided_count_ > avoided_before && !keeps_avoided_) {
    const Setting keeping(keeps_avoided_, true);
    if (rewrite(RowSearch::Rows::others)) return outputs;
  }
  throw Declined(*obstacle +
                 (search.attempts.empty() ? "" : ", and rewriting it fails: " + search.summary()));
}

void Fitter::rehearse(const Node& node, const Types& types) {
  Builder& builder = emitter_.builder();
  // Rows see the contents of constants and sizes, and of other tensors only their types.
  Node kind = node;
  std::string inputs;
  for (TensorId& id : kind.inputs) {
    if (id == no_tensor || builder.is_pending(id)) continue;
    if (builder.constant(id) != nullptr && !builder.model()[id].is_weight) continue;
    inputs += emitter_.describe(id) + (builder.constant(id) != nullptr ? "=" : ",");
    id = {};
  }
  const std::optional<std::string> key = subexpression_key(kind);
  if (key && rehearsed_.contains(*key + inputs)) return;
  const Setting stage(stage_, Stage::fitting);
  const Emitter::Mark mark = emitter_.mark();
  const auto declined = catch_decline([&] { fit(node, types); });
  emitter_.roll_back(mark);
  if (declined) throw Declined(*declined);
  if (key) rehearsed_.insert(*key + inputs);
}

Tensors Fitter::admit(const Node& node, const Types& types) {
  if (stage_ == Stage::fitting) return fit(node, types);
  if (Node respelled = node; legality_.respell(respelled, types)) rehearse(node, types);
  return emitter_.append(node, types);
}

void Fitter::check_exact(const OnnxSchema& schema, const Node& node, const Types& types) {
  if (const Obstacle obstacle = legality_.find_obstacle(schema, node, types))
    throw Declined(*obstacle);
  if (keeps_avoided_ || !emitter_.is_rewriting(node) || !legality_.is_avoided(node, types)) return;
  ++avoided_count_;
  throw Declined("the target avoids this " + node.op);
}

}  // namespace opweave::core
