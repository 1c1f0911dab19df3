// Rewrites of GRU and LSTM.
#include "node.hpp"

namespace opweave::compat {

OPWEAVE_TRANSLATION(recurrent_with_checked_batch) {
  const Value x = ctx.tensor("X");
  const Size batch = x.size(ctx.boolean("layout") ? 0 : 1);
  require(batch.lowest() < 1, "the batch is never empty");
  if (batch.is(0)) {
    const Size directions = ctx.tensor("R").size(0);
    const Size width = ctx.tensor("R").size(2);
    require(!ctx.boolean("layout"), "an empty batch must be the second axis");
    const Value state = filled({directions, 0, width}, 0, x.dtype());
    return awaited(ctx, {filled({x.size(0), directions, 0, width}, 0, x.dtype()), state, state});
  }
  return Node(ctx)
      .set("X",
           assuming(x, batch > 0, "on an empty batch, ONNX Runtime's kernel kills the process"))
      .emit();
}

}  // namespace opweave::compat
