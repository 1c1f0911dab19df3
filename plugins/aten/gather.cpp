// Ops that read elements at positions that an index tensor gives.
#include "layout.hpp"

using namespace opweave;
using namespace opweave::layout;

OPWEAVE_TRANSLATION(index_select) {
  const Value x = ctx.tensor("self");
  if (x.rank() == 0) return x;
  return onnx::Gather(x, at_least_1d(ctx.tensor("index")), "axis"_a = ctx.axis("dim", x));
}

OPWEAVE_TRANSLATION(gather) {
  const Value x = at_least_1d(ctx.tensor("self"));
  const Value index = ctx.tensor("index");
  // An empty index may have any rank and dtype.
  if (known_empty(index)) return aten::new_zeros(x, index.shape());
  const Value picked = onnx::GatherElements(x, at_least_1d(index), "axis"_a = ctx.axis("dim", x));
  return index.rank() == 0 ? reshape(picked, {}) : picked;
}

OPWEAVE_TRANSLATION(take) {
  return onnx::Gather(flatten(ctx.tensor("self")), ctx.tensor("index"), "axis"_a = 0);
}

OPWEAVE_TRANSLATION(take_along_dim) {
  const Value x = ctx.tensor("self");
  const Value indices = ctx.tensor("indices");
  if (!ctx.has("dim")) return aten::take(x, flatten(indices));
  if (x.rank() == 0) return x;
  const Axis axis = ctx.axis("dim", x);
  Shape shape = indices.shape();
  for (const Axis other : other_axes(x.rank(), {axis})) {
    shape.at(other) = broadcast_size(x.size(other), indices.size(other));
  }
  return aten::gather(expand(x, with_size(shape, axis, x.size(axis))), axis,
                      expand(indices, shape));
}
