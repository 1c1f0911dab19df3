// Ops that make one tensor of several.
#include "layout.hpp"

using namespace opweave;
using namespace opweave::layout;

namespace {

ValueList tensors_of(const Context& ctx) {
  ValueList tensors = ctx.argument(size_t{0}).items();
  require(!tensors.empty(), "there must be at least one tensor");
  return tensors;
}

}  // namespace

OPWEAVE_TRANSLATION(cat) {
  if (ctx.argument("tensors").kind() == Kind::sequence) {
    return onnx::ConcatFromSequence(ctx.argument("tensors"), "axis"_a = ctx.integer("dim"));
  }
  const ValueList tensors = tensors_of(ctx);
  const DType dtype = result_type(tensors);
  ValueList reals;
  ValueList imags;
  for (const Value tensor : tensors) {
    // A tensor of shape [0] may join any others, and counts only for the dtype.
    if (tensor.rank() == 1 && tensor.size(0).is(0)) continue;
    const Value piece = tensor.to(dtype);
    reals.push_back(piece.real());
    if (is_complex(dtype)) imags.push_back(piece.imag());
  }
  if (reals.empty()) return tensors.front().to(dtype);
  const Axis axis = ctx.axis("dim", reals.front());
  const Value real = concat(reals, axis);
  return is_complex(dtype) ? make_complex(real, concat(imags, axis)) : real;
}

OPWEAVE_TRANSLATION(stack) {
  const int64_t dim = ctx.integer("dim");
  if (ctx.argument("tensors").kind() == Kind::sequence) {
    return onnx::ConcatFromSequence(ctx.argument("tensors"), "axis"_a = dim, "new_axis"_a = 1);
  }
  ValueList tensors = tensors_of(ctx);
  for (Value& tensor : tensors) tensor = aten::unsqueeze(tensor, dim);
  return aten::cat(tensors, dim);
}

OPWEAVE_TRANSLATION(hstack) {
  const ValueList tensors = tensors_of(ctx);
  return aten::cat(aten::atleast_1d(tensors), tensors.front().rank() < 2 ? 0 : 1);
}

OPWEAVE_TRANSLATION(column_stack) {
  ValueList tensors = tensors_of(ctx);
  for (Value& tensor : tensors) {
    if (tensor.rank() < 2) tensor = aten::reshape(tensor, {tensor.numel(), 1});
  }
  return aten::cat(tensors, 1);
}

OPWEAVE_TRANSLATION(chunk_cat) {
  ValueList tensors = tensors_of(ctx);
  const Axis axis = ctx.axis("dim", tensors.front());
  const Size chunks = ctx.size("num_chunks");
  for (Value& tensor : tensors) {
    const Shape pads =
        joined(Shape(2 * (tensor.rank() - axis) - 1, 0), {-tensor.size(axis) % chunks});
    const Value padded = aten::constant_pad_nd(tensor, pads);
    const Size chunk = ceil_divide(tensor.size(axis), chunks) * product(tensor.shape(), axis + 1);
    tensor = aten::reshape(padded, spliced(tensor.shape(), axis, tensor.rank(), {chunks, chunk}));
  }
  return aten::cat(tensors, axis + 1);
}

OPWEAVE_TRANSLATION(block_diag) {
  if (ctx.list("tensors").empty()) return aten::zeros({1, 0});
  ValueList blocks = aten::atleast_2d(ctx.argument("tensors")).items();
  Size width = 0;
  for (const Value block : blocks) width = width + block.size(1);
  Size before = 0;
  for (Value& block : blocks) {
    const Size end = before + block.size(1);
    const auto zeros = [&](Size columns) {
      return aten::new_zeros(block, {block.size(0), columns});
    };
    block = aten::cat({zeros(before), block, zeros(width - end)}, 1);
    before = end;
  }
  return aten::cat(blocks, 0);
}

OPWEAVE_TRANSLATION(cartesian_prod) {
  const ValueList tensors = tensors_of(ctx);
  if (tensors.size() == 1) return tensors.front();
  return aten::flatten(aten::stack(aten::meshgrid(tensors), -1), 0, -2);
}
