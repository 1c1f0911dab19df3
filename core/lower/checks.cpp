#include "core/lower/checks.hpp"

#include "core/lower/conversions.hpp"
#include "core/lower/emit.hpp"

namespace opweave::core {
namespace {

TensorId reshape(Lowering& lowering, TensorId tensor, TensorId shape, std::string name = {}) {
  return emit(lowering,
              {.op = "Reshape",
               .inputs = {tensor, shape},
               .outputs = {no_tensor},
               .name = std::move(name)},
              Spelling::verbatim)
      .front();
}

}  // namespace

TensorId assume(Lowering& lowering, const Value& condition, const std::string& reason,
                std::string text) {
  Builder& builder = lowering.builder;
  const Size holds = to_size(lowering, condition);
  if (holds == 1) return no_tensor;
  if (holds == 0) throw Declined(text.empty() ? reason : "it never holds that " + text);
  if (text.empty() && condition.tensor() == no_tensor)
    text = builder.sizes().format_condition(holds);
  if (text.empty()) text = "its condition holds";
  if (builder.sizes().hint(holds) == 0)
    throw Declined("it needs " + text + ", which the example breaks: " + reason);

  // One element fits this shape only where the condition holds.
  const TensorId shape = builder.add_sizes({builder.sizes().subtract(2, holds)});
  const std::string key = "check " + std::to_string(static_cast<uint32_t>(shape));
  if (const auto* earlier = builder.recall(key)) return earlier->front();
  TensorId check = no_tensor;
  if (lowering.options.checks) {
    check = reshape(lowering, builder.add_sizes({0}), shape, "check that " + text);
    builder.checks().push_back(check);
  }
  builder.remember(key, {check});
  if (reason.empty()) return check;
  lowering.warn(
      "assumption",
      (lowering.options.checks ? "the model stops unless " : "the model is right only if ") + text);
  lowering.report.diagnostics.back().details = {reason};
  return check;
}

TensorId wait_for(Lowering& lowering, TensorId tensor, const std::vector<TensorId>& checks) {
  Builder& builder = lowering.builder;
  const Type type = builder.type(tensor);
  if (checks.empty() || checks[0] == no_tensor) return tensor;
  if (!type.shape || type.is_sequence) throw Declined("a check needs a tensor of known rank");
  // A check gives a zero, and zeros tell Reshape to keep the sizes.
  const TensorId zeros = emit(lowering, "Concat", checks, {{"axis", int64_t{0}}});
  const TensorId shape =
      emit(lowering, "Gather", {zeros, builder.add_sizes(Shape(type.shape->size(), 0))});
  const TensorId same = reshape(lowering, tensor, shape);
  builder.set_type(same, type);
  return same;
}

}  // namespace opweave::core
