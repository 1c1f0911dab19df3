#include "core/emit/optionals.hpp"

#include "core/emit/conversions.hpp"

namespace opweave::core {
namespace {

// From here on, If can give an optional.
constexpr int first_opset = 16;

TensorId append_optional(Emitter& emitter, Type type, Node node) {
  if (emitter.model().opset < first_opset)
    throw Declined("an output that may be None, or whose rank depends on the run, needs opset 16");
  type.is_optional = true;
  node.op = "Optional";
  node.spelling = Spelling::exact;
  return emitter.append(std::move(node), {type}).front();
}

}  // namespace

TensorId to_optional(Emitter& emitter, TensorId tensor) {
  return append_optional(emitter, emitter.builder().type(tensor), {.inputs = {tensor}});
}

TensorId to_optional(Emitter& emitter, const Value& value, const Value& is_present) {
  Builder& builder = emitter.builder();
  const TensorId tensor = to_boundary(emitter, value);
  const Type type = builder.type(tensor);
  builder.begin_subgraph();
  auto present = std::make_shared<Graph>(builder.end_graph({to_optional(emitter, tensor)}));
  builder.begin_subgraph();
  auto absent = std::make_shared<Graph>(
      builder.end_graph({append_optional(emitter, type, {.attributes = {{"type", type}}})}));
  return emitter.emit("If", {to_boundary(emitter, is_present)},
                      {{"else_branch", absent}, {"then_branch", present}});
}

}  // namespace opweave::core
