// Ops that pick or replace the elements where a mask is true.
#include "layout.hpp"

using namespace opweave;
using namespace opweave::layout;

OPWEAVE_TRANSLATION(masked_fill) {
  const Value x = ctx.tensor("self");
  return onnx::Where(ctx.tensor("mask").to(DType::boolean), ctx.argument("value").to(x.dtype()), x);
}

OPWEAVE_TRANSLATION(masked_select) {
  const Value x = ctx.tensor("self");
  const Value mask = ctx.tensor("mask");
  const Shape shape = broadcast_shape({x, mask});
  return aten::index(flatten(expand(x, shape)), {flatten(expand(mask, shape))});
}

OPWEAVE_TRANSLATION(masked_scatter) {
  const Shape shape = broadcast_shape({ctx.tensor("self"), ctx.tensor("mask")});
  const Value x = expand(ctx.tensor("self"), shape);
  if (known_empty(x)) return x;
  const Value places = aten::nonzero(at_least_1d(expand(ctx.tensor("mask"), shape)));
  const Value values = narrow(flatten(ctx.tensor("source")), 0, 0, places.size(0));
  return reshape(onnx::ScatterND(at_least_1d(x), places, values), shape);
}

// The coordinates of the elements that are not zero, with a row for each axis.
static Value coordinates(Value x) {
  const Value mask = at_least_1d(x.to(DType::boolean));
  return known_empty(mask) ? aten::zeros({mask.rank(), 0}, "dtype"_a = DType::int64)
                           : onnx::NonZero(mask);
}

OPWEAVE_TRANSLATION(nonzero) {
  const Value x = ctx.tensor("self");
  const Value places = permute(coordinates(x), {1, 0});
  return x.rank() == 0 ? slice(places, 1, 0, 0) : places;
}

OPWEAVE_TRANSLATION(nonzero_by_axis) { return aten::unbind(coordinates(ctx.argument(size_t{0}))); }

OPWEAVE_TRANSLATION(nonzero_static) {
  const Value x = ctx.tensor("self");
  const Size size = ctx.size("size");
  const Value padding = expand(ctx.scalar("fill_value").to(DType::int64), {size, x.rank()});
  if (known_empty(padding)) return padding;
  return narrow(concat({aten::nonzero(x), padding}, 0), 0, 0, size);
}
