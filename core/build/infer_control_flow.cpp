// Types of the outputs of If and Loop.
#include "core/build/shape_rule.hpp"

namespace opweave::core {
namespace {

const Graph& subgraph(const RuleInput& in, std::string_view name) {
  const auto* graph = in.node.attribute<std::shared_ptr<Graph>>(name);
  in.require(graph != nullptr, "no subgraph");
  return **graph;
}

// A size outlasts a subgraph only if the enclosing graph can compute it.
Type as_seen_outside(const RuleInput& in, TensorId inner) {
  Type type = in.builder.type(inner);
  if (!type.shape) return type;
  for (Size& size : *type.shape) {
    if (in.builder.source(size) != nullptr) continue;
    for (const uint32_t symbol : in.sizes.symbols(size)) {
      if (in.sizes.atom(symbol).origin == Sizes::Origin::input) continue;
      if (in.builder.source(in.sizes.size_of_atom(symbol)) != nullptr) continue;
      size = in.sizes.unknown();
      break;
    }
  }
  return type;
}

Type either(const RuleInput& in, Type a, const Type& b) {
  in.require(a.dtype == b.dtype && a.is_sequence == b.is_sequence,
             "subgraphs whose types disagree");
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) {
    a.shape.reset();
    return a;
  }
  for (size_t i = 0; i < a.shape->size(); ++i) {
    if ((*a.shape)[i] != (*b.shape)[i]) (*a.shape)[i] = in.sizes.unknown();
  }
  return a;
}

}  // namespace

std::vector<Type> infer_if(const RuleInput& in) {
  const Graph& yes = subgraph(in, "then_branch");
  const Graph& no = subgraph(in, "else_branch");
  in.require(
      yes.outputs.size() == in.node.outputs.size() && no.outputs.size() == yes.outputs.size(),
      "branches with another number of outputs");
  std::vector<Type> types;
  for (size_t i = 0; i < yes.outputs.size(); ++i) {
    types.push_back(
        either(in, as_seen_outside(in, yes.outputs[i]), as_seen_outside(in, no.outputs[i])));
  }
  return types;
}

std::vector<Type> infer_loop(const RuleInput& in) {
  const Graph& body = subgraph(in, "body");
  const size_t carried = std::max<size_t>(in.node.inputs.size(), 2) - 2;
  in.require(body.inputs.size() == carried + 2 &&
                 body.outputs.size() == in.node.outputs.size() + 1 &&
                 carried <= in.node.outputs.size(),
             "a body with another number of inputs or outputs");
  const auto trips =
      in.has(0) && !in.has(1) ? in.builder.contents(in.node.inputs[0]) : std::nullopt;
  const Size length =
      trips && trips->size() == 1 ? in.sizes.max(trips->front(), 0) : in.sizes.unknown();
  std::vector<Type> types;
  for (size_t i = 0; i < in.node.outputs.size(); ++i) {
    Type type = as_seen_outside(in, body.outputs[i + 1]);
    if (i < carried) {
      in.require(in.has(i + 2), "no initial value");
      type = either(in, type, in.builder.type(in.node.inputs[i + 2]));
    } else if (type.shape) {
      type.shape->insert(type.shape->begin(), length);
    }
    types.push_back(std::move(type));
  }
  return types;
}

}  // namespace opweave::core
