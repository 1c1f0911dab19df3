#include "core/fit/fitter.hpp"

#include "core/evaluate/evaluate.hpp"
#include "core/lower/node_call.hpp"
#include "core/optimize/derived_weights.hpp"
#include "core/optimize/simplify.hpp"

namespace opweave::core {
namespace {

Declined refusal(const Hindrance& obstacle, const RowSearch& search) {
  using enum Hindrance::Rule;
  constexpr size_t longest = 200;
  // No other form does without the dtype either, and saying why for each takes pages.
  std::string others = obstacle.rule == dtypes ? "" : search.summary();
  if (obstacle.rule != opset && others.size() > longest)
    others = others.substr(0, others.rfind(' ', longest)) + " ...";
  return Declined(obstacle.reason + (others.empty() ? "" : ", and rewriting it fails: " + others),
                  obstacle.rule == opset ? search.help : obstacle.help);
}

}  // namespace

Fitter::Fitter(Dispatcher& dispatcher, Stage stage) : dispatcher_(dispatcher), stage_(stage) {
  if (stage == Stage::drafting) legality_.rules() = Legality::Rules::all_but_float32;
}

// Rows that merge axes reshape their operands and their result. Here the two meet, and the tensor
// of too high a rank between them is left without a use.
std::optional<Tensors> Fitter::skip_high_rank(const Node& node, const Types& types) {
  const std::optional<int>& highest = dispatcher_.registry().target().max_rank;
  if (!highest || !is_reshaping(node) || node.spelling != Spelling::draft || !types[0].shape)
    return std::nullopt;
  Builder& builder = emitter_.builder();
  const Node* inner = builder.origin(node.inputs[0]);
  if (inner == nullptr || !is_reshaping(*inner) ||
      std::ssize(builder.type(node.inputs[0]).shape.value_or(Shape{})) <= *highest) {
    return std::nullopt;
  }
  return emitter_.emit({.op = "Reshape",
                        .inputs = {inner->inputs[0], builder.add_sizes(*types[0].shape)},
                        .outputs = {no_tensor},
                        .attributes = {{"allowzero", int64_t{1}}}},
                       types);
}

// What is computed from weights alone can be stored instead, and then needs no op of the target's.
std::optional<Tensors> Fitter::fit_by_folding(Node node, const Types& types) {
  Builder& builder = emitter_.builder();
  if (!emitter_.settings().optimize || node.spelling != Spelling::draft) return std::nullopt;
  if (const TensorId weight = as_constant(builder, node, types[0]); weight != no_tensor)
    return Tensors{weight};
  const Tensors given = node.inputs;
  for (TensorId& id : node.inputs) {
    const TensorId weight = id != no_tensor ? as_constant(builder, id) : no_tensor;
    if (weight != no_tensor) id = weight;
  }
  if (node.inputs == given) return std::nullopt;
  return fit(node, types);
}

Tensors Fitter::fit(const Node& node, const Types& types) {
  if (auto skipped = skip_high_rank(node, types)) return *skipped;
  RowSearch search{.has_high_rank = legality_.rules() != Legality::Rules::none &&
                                    legality_.excess_rank(node, types) > 0};
  Tensors outputs;
  const auto rewrite = [&](RowSearch::Rows rows) {
    search.rows = rows;
    search.expected = mapped(types, expected_of);
    const Emitter::Mark start = emitter_.mark();
    const auto result =
        dispatcher_.try_rows(call_of(emitter_.builder(), dispatcher_.registry(), node), search);
    if (!result) return false;
    outputs = mapped(result->flattened(), &Value::tensor);
    emitter_.note_rewrite({.op = "onnx::" + node.op, .attempts = search.attempts}, start);
    return true;
  };
  if (dispatcher_.registry().has_overrides("onnx::" + node.op) &&
      rewrite(RowSearch::Rows::overrides))
    return outputs;
  Node respelled = node;
  const Obstacle obstacle = legality_.respell(respelled, types);
  const auto by_folding = [&] {
    const auto folded = fit_by_folding(node, types);
    if (folded) outputs = *folded;
    return folded.has_value();
  };
  // Merging axes keeps a shared weight shared, where folding would store it again.
  const bool is_targets = obstacle && obstacle->rule != Hindrance::Rule::opset;
  if (is_targets && !search.has_high_rank && by_folding()) return outputs;
  const size_t avoided_before = avoided_count_;
  const size_t refusals_before = legality_.refusal_count();
  if ((obstacle || legality_.is_avoided(node, types)) && rewrite(RowSearch::Rows::others))
    return outputs;
  if (!obstacle) return emitter_.append(std::move(respelled), types);
  // An older spelling that the target would rather avoid is still better than none.
  if (avoided_count_ > avoided_before && !keeps_avoided_) {
    const Setting keeping(keeps_avoided_, true);
    if (rewrite(RowSearch::Rows::others)) return outputs;
  }
  if (legality_.refusal_count() > refusals_before && by_folding()) return outputs;
  throw refusal(*obstacle, search);
}

void Fitter::rehearse(const Node& node, const Types& types) {
  Builder& builder = emitter_.builder();
  // Rows see the contents of constants and sizes, and of other tensors only their types.
  Node kind = node;
  std::string inputs(1, static_cast<char>(legality_.rules()));
  for (TensorId& id : kind.inputs) {
    if (id == no_tensor || builder.is_pending(id)) continue;
    if (builder.constant(id) != nullptr && !builder.model()[id].is_weight) continue;
    inputs += emitter_.describe(id) + (builder.constant(id) != nullptr ? "=" : ",");
    if (builder.derivation(id).steps > 0) inputs += "~";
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
  if (Node respelled = node; !is_trusting_ && legality_.respell(respelled, types))
    rehearse(node, types);
  return emitter_.append(node, types);
}

bool Fitter::can_fit(const Node& node, const Types& types) {
  Node respelled = node;
  return !legality_.respell(respelled, types) || !catch_decline([&] { rehearse(node, types); });
}

void Fitter::defer_if_need_be(const std::function<bool()>& attempt) {
  const size_t before = legality_.refusal_count();
  if (attempt() || stage_ == Stage::fitting || legality_.refusal_count() == before) return;
  const Setting deferring(legality_.rules(), Legality::Rules::none);
  attempt();
}

void Fitter::check_exact(const OnnxSchema& schema, const Node& node, const Types& types) {
  if (const Obstacle obstacle = legality_.find_obstacle(schema, node, types))
    throw Declined(obstacle->reason, obstacle->help);
  if (keeps_avoided_ || !emitter_.is_rewriting(node) || !legality_.is_avoided(node, types)) return;
  ++avoided_count_;
  throw Declined("the target avoids this " + node.op);
}

}  // namespace opweave::core
