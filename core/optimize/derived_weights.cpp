#include "core/optimize/derived_weights.hpp"

#include "core/evaluate/evaluate.hpp"
#include "core/optimize/simplify.hpp"

namespace opweave::core {
namespace {

TensorId compute(Builder& builder, Node node, const Type& type) {
  std::vector<const TensorData*> inputs;
  std::string name;
  for (TensorId& id : node.inputs) {
    const bool is_given = id != no_tensor;
    if (is_given) id = as_constant(builder, id);
    if (is_given && id == no_tensor) return no_tensor;
    inputs.push_back(is_given ? builder.constant(id) : nullptr);
    if (is_given && name.empty()) name = builder.model()[id].name;
  }
  // What was quantised is meant to be widened at run time.
  const DType stored = inputs[0]->dtype;
  if (node.is("Cast") && is_integer(stored) && bit_width(stored) <= 8 &&
      bit_width(type.dtype) > bit_width(stored) && builder.model()[node.inputs[0]].is_weight) {
    return no_tensor;
  }
  std::optional<TensorData> data = evaluate_lazily(node, inputs, type.dtype, *type.static_shape());
  if (!data) return no_tensor;
  return builder.add_weight(std::make_shared<const TensorData>(std::move(*data)), name);
}

}  // namespace

TensorId as_constant(Builder& builder, TensorId id) {
  if (builder.constant(id) != nullptr) return id;
  if (builder.derivation(id).steps == 0) return no_tensor;
  return as_constant(builder, *builder.origin(id), Type(builder.type(id)));
}

TensorId as_constant(Builder& builder, Node node, const Type& type) {
  if (builder.derivation_of(node).steps == 0 || type.is_sequence || !type.static_shape())
    return no_tensor;
  const std::optional<std::string> key = subexpression_key(node);
  if (!key) return no_tensor;
  if (!builder.made_weights().contains(*key)) {
    const TensorId made = compute(builder, std::move(node), type);
    builder.made_weights()[*key] = {made};
  }
  return builder.made_weights()[*key][0];
}

}  // namespace opweave::core
