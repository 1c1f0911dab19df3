#include "core/emit/checks.hpp"

#include "core/emit/conversions.hpp"

namespace opweave::core {
namespace {

TensorId reshape(Emitter& emitter, TensorId tensor, TensorId shape, std::string name = {}) {
  return emitter
      .emit({.op = "Reshape",
             .inputs = {tensor, shape},
             .outputs = {no_tensor},
             .name = std::move(name),
             .spelling = Spelling::verbatim})
      .front();
}

}  // namespace

TensorId assume(Emitter& emitter, const Value& condition, const std::string& reason,
                std::string text) {
  Builder& builder = emitter.builder();
  const Size holds = to_size(emitter, condition);
  if (holds == 1) return no_tensor;
  if (holds == 0) throw Declined(text.empty() ? reason : "it never holds that " + text);
  if (text.empty() && condition.tensor() == no_tensor)
    text = builder.sizes().format_condition(holds);
  if (text.empty()) text = "its condition holds";
  // The example need not take an arm.
  if (builder.depth() == 1 && builder.sizes().hint(holds) == 0)
    throw Declined("it needs " + text + ", which the example breaks: " + reason);

  // One element fits this shape only where the condition holds.
  const TensorId shape = builder.add_sizes({builder.sizes().subtract(2, holds)});
  const std::string key = "check " + std::to_string(static_cast<uint32_t>(shape));
  if (const auto* earlier = builder.recall(key)) return earlier->front();
  TensorId check = no_tensor;
  if (emitter.settings().checks) {
    check = reshape(emitter, builder.add_sizes({0}), shape, "check that " + text);
    builder.checks().push_back(check);
  }
  builder.remember(key, {check});
  if (reason.empty()) return check;
  emitter.journal()
      .warn("assumption", (emitter.settings().checks ? "the model stops unless "
                                                     : "the model is right only if ") +
                              text)
      .details = {reason};
  return check;
}

TensorId wait_for(Emitter& emitter, TensorId tensor, const std::vector<TensorId>& checks) {
  Builder& builder = emitter.builder();
  const Type type = builder.type(tensor);
  if (checks.empty() || checks[0] == no_tensor) return tensor;
  if (!type.shape || type.is_sequence) throw Declined("a check needs a tensor of known rank");
  // A target without float32 has it only in the cast to an output.
  if (const Node* cast = builder.origin(tensor);
      cast != nullptr && cast->is("Cast") &&
      builder.type(cast->inputs[0]).dtype == DType::float16) {
    return emitter.emit("Cast", {wait_for(emitter, cast->inputs[0], checks)}, cast->attributes);
  }
  // A check gives a zero, and zeros tell Reshape to keep the sizes.
  const TensorId zeros = emitter.emit("Concat", checks, {{"axis", int64_t{0}}});
  const TensorId shape =
      emitter.emit("Gather", {zeros, builder.add_sizes(Shape(type.shape->size(), 0))});
  const TensorId same = reshape(emitter, tensor, shape);
  builder.set_type(same, type);
  return same;
}

}  // namespace opweave::core
