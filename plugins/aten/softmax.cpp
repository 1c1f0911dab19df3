// Softmax and its logarithm.
#include <cmath>

#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

namespace {

Value along_dim(const Context& ctx, Op node) {
  Value x = ctx.tensor("self");
  const bool widen = ctx.has("half_to_float") && ctx.boolean("half_to_float");
  x = x.to(ctx.dtype("dtype", widen ? DType::float32 : x.dtype()));
  if (x.rank() == 0) return reshaped(node(reshaped(x, {1}), "axis"_a = 0), {});
  return node(x, "axis"_a = ctx.axis("dim", x));
}

}  // namespace

OPWEAVE_TRANSLATION(softmax) { return along_dim(ctx, onnx::Softmax); }

OPWEAVE_TRANSLATION(log_softmax) { return along_dim(ctx, onnx::LogSoftmax); }

OPWEAVE_TRANSLATION(safe_softmax) {
  const Value x = ctx.tensor("self");
  const Value weights = along_dim(ctx, onnx::Softmax);
  if (!is_floating(x.dtype())) return weights;
  return aten::where(aten::all(x == -INFINITY, ctx.integer("dim"), true), 0, weights);
}

OPWEAVE_TRANSLATION(masked_softmax) {
  const Value x = ctx.tensor("self");
  Value hidden = ctx.tensor("mask");
  // Type 1 is a padding mask: [batch, keys].
  if (ctx.optional("mask_type").is(1) && hidden.rank() == 2 && x.rank() == 4) {
    hidden = onnx::Unsqueeze(hidden, Ints{1, 2});
  }
  return aten::softmax(aten::masked_fill(x, hidden, -INFINITY), ctx.optional("dim").value_or(-1));
}
