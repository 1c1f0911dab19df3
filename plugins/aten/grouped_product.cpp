// Matrix products in groups of uneven sizes, as in mixture-of-experts layers. Each group gets its
// own MatMul, so that a runtime can prepare that group's weights once.
#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

namespace {

/// Cuts `x` along `axis` at `ends`. What follows the last group comes as one more piece.
ValueList ragged_pieces(Value x, Axis axis, Value ends) {
  const int64_t groups = ends.size(0).require_static("the number of groups");
  ends = ends.to(DType::int64);
  const Value lengths =
      aten::constant_pad_nd(ends, {0, 1}, x.size(axis)) - aten::constant_pad_nd(ends, {1, 0});
  ValueList pieces = onnx::Split.outputs(groups + 1)(x, lengths, "axis"_a = axis).items();
  ValueList shape{x.size(0), x.size(1)};
  shape[axis] = none;
  for (Value& piece : pieces) piece = piece.with_type(x.dtype(), shape);
  return pieces;
}

/// The matrices of a stack.
ValueList matrices(Value stack) {
  return aten::split(aten::flatten(stack, 0, 1), stack.size(1)).items();
}

Value grouped_product(Value left, Value right, Value ends) {
  if (left.rank() == 3 && right.rank() == 3) return aten::matmul(left, right);
  const bool ragged_left = left.rank() == 2;
  const bool ragged_right = right.rank() == 2;
  const ValueList lefts =
      ragged_left ? ragged_pieces(left, ragged_right ? 1 : 0, ends) : matrices(left);
  const ValueList rights =
      ragged_right ? ragged_pieces(right, ragged_left ? 0 : 1, ends) : matrices(right);
  ValueList products;
  for (int64_t i = 0; i < ends.size(0).lowest(); ++i) {
    products.push_back(onnx::MatMul(lefts[i], rights[i]));
  }
  const Shape shape{left.size(-2), right.size(-1)};
  if (ragged_left && ragged_right) return aten::stack(products);
  // What belongs to no group gives zeros.
  const Axis axis = ragged_left ? 0 : 1;
  Shape rest = shape;
  rest[axis] = (ragged_left ? lefts : rights).back().size(axis);
  products.push_back(aten::new_zeros(left, rest));
  return onnx::Concat(products, "axis"_a = axis).with_shape(shape);
}

}  // namespace

OPWEAVE_TRANSLATION(grouped_mm) {
  require(!ctx.has("bias"), "PyTorch defines no bias for grouped products");
  const Value left = ctx.tensor("self");
  return grouped_product(left, ctx.tensor("mat2"), ctx.optional("offs"))
      .to(ctx.dtype("out_dtype", left.dtype()));
}
