// torch.cond.
#include "boundary.hpp"

using namespace opweave;
using namespace opweave::control_flow;

namespace {

struct Branch {
  Branch(Value function, const ValueList& operands) {
    Subgraph body;
    const ValueList results = call_graph(function, operands);
    const ValueList tensors = pack(results);
    kinds = kinds_of(results);
    output_count = tensors.size();
    graph = body.finish(tensors);
  }

  Value graph;
  Kinds kinds;
  size_t output_count = 0;
};

}  // namespace

OPWEAVE_TRANSLATION(cond) {
  const Value predicate = condition(ctx.argument("pred"));
  const ValueList operands = ctx.list("operands");
  if (const Value known = predicate.contents(); !known.is_none() && known[0].is_constant()) {
    return call_graph(ctx.argument(known[0].to_bool() ? "true_fn" : "false_fn"), operands);
  }
  const Branch if_true(ctx.argument("true_fn"), operands);
  const Branch if_false(ctx.argument("false_fn"), operands);
  require(if_true.kinds == if_false.kinds, "the branches must return the same kinds of value");
  if (if_true.output_count == 0) return unpack({}, if_true.kinds);
  const Value results = onnx::If.outputs(if_true.output_count)(
      predicate, "then_branch"_a = if_true.graph, "else_branch"_a = if_false.graph);
  return unpack(results.items(), if_true.kinds);
}
