#include "core/lower/optionals.hpp"

#include "core/lower/conversions.hpp"
#include "core/lower/emit.hpp"

namespace opweave::core {
namespace {

// From here on, If can give an optional.
constexpr int first_opset = 16;

TensorId append_optional(Lowering& lowering, Type type, Node node) {
  if (lowering.model.opset < first_opset)
    throw Declined("an output that may be None, or whose rank depends on the run, needs opset 16");
  type.is_optional = true;
  const TensorId optional = lowering.builder.add_tensor(std::move(type));
  std::tie(node.op, node.step, node.spelling) =
      std::tuple("Optional", lowering.step, Spelling::exact);
  node.outputs = {optional};
  lowering.builder.append(std::move(node));
  return optional;
}

}  // namespace

TensorId to_optional(Lowering& lowering, TensorId tensor) {
  return append_optional(lowering, lowering.builder.type(tensor),
                         {.inputs = {realize(lowering, tensor)}});
}

TensorId to_optional(Lowering& lowering, const Value& value, const Value& is_present) {
  Builder& builder = lowering.builder;
  const TensorId tensor = to_boundary(lowering, value);
  const Type type = builder.type(tensor);
  builder.begin_subgraph();
  auto present = std::make_shared<Graph>(builder.end_graph({to_optional(lowering, tensor)}));
  builder.begin_subgraph();
  auto absent = std::make_shared<Graph>(
      builder.end_graph({append_optional(lowering, type, {.attributes = {{"type", type}}})}));
  return emit(lowering, "If", {to_boundary(lowering, is_present)},
              {{"else_branch", absent}, {"then_branch", present}});
}

}  // namespace opweave::core
