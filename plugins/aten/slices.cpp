// Views of a part of a tensor, and the ops that put such a part back.
#include "layout.hpp"
#include "scatter.hpp"

using namespace opweave;
using namespace opweave::layout;

namespace {

Value index_tensor(Size index, Size size) {
  return Value(size.is_static() && index.is_static() ? wrap_index(index, size) : index)
      .to(DType::int64);
}

// `x` with `part` in the place of x[begin:end], where `end` is not before `begin`.
Value replace_run(Value x, Axis axis, Size begin, Size end, Value part) {
  if (known_equal(part.size(axis), x.size(axis))) return part;
  ValueList pieces;
  if (!begin.is(0)) pieces.push_back(slice(x, axis, 0, begin));
  pieces.push_back(part);
  if (!known_less_equal(x.size(axis), end)) pieces.push_back(slice(x, axis, end, open_end));
  return concat(pieces, axis).with_shape(x.shape());
}

// `x` with `part` in the place of as many of its slices, from `begin` on.
Value replace_slices(Value x, Axis axis, Size begin, Size step, Value part) {
  const Size count = part.size(axis);
  if (step.is(1) || count.is(1)) return replace_run(x, axis, begin, begin + count, part);
  return scatter_slices(x, axis, positions(count, begin, step), part, Combine::replace);
}

// A diagonal is a stepped slice of the matrices, once these are last and flat.
struct Diagonal {
  Diagonal(const Context& ctx, Value x) {
    const Ints matrix = {ctx.axis("dim1", x), ctx.axis("dim2", x)};
    const int64_t offset = ctx.integer("offset");
    const Size rows = x.size(matrix[0]);
    const Size columns = x.size(matrix[1]);
    order = joined(other_axes(x.rank(), matrix), matrix);
    axis = x.rank() - 2;
    moved = permute(x, order);
    flat = reshape(moved, spliced(moved.shape(), axis, axis + 2, {rows * columns}));
    begin = offset >= 0 ? Size(offset) : columns * -offset;
    step = columns + 1;
    length = max(offset >= 0 ? min(rows, columns - offset) : min(rows + offset, columns), 0);
  }

  Ints order;
  Axis axis = 0;
  Value moved, flat;
  Size begin, step, length;
};

// Where each element of an as_strided view lies in the storage.
Value storage_positions(const Context& ctx) {
  const Shape sizes = ctx.sizes("size");
  const Shape strides = ctx.sizes("stride");
  require(sizes.size() == strides.size(), "'size' and 'stride' differ in length");
  Value places = ctx.argument("storage_offset").value_or(0).to(DType::int64);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    places = pad_rank(places, 0, 1) + positions(sizes[axis]) * strides[axis];
  }
  return places;
}

}  // namespace

OPWEAVE_TRANSLATION(select) {
  const Value x = ctx.tensor("self");
  const Axis axis = ctx.axis("dim", x);
  return onnx::Gather(x, index_tensor(ctx.size("index"), x.size(axis)), "axis"_a = axis);
}

OPWEAVE_TRANSLATION(select_scatter) {
  const Value x = ctx.tensor("self");
  const Axis axis = ctx.axis("dim", x);
  const Size index = ctx.size("index");
  const Value source = ctx.tensor("src").to(x.dtype());
  if (known_empty(x)) return x;
  if (axis == 0 && x.rank() > 1 && !x.size(0).is(1)) {
    return onnx::ScatterND(x, at_least_1d(index_tensor(index, x.size(0))), source);
  }
  const Size begin = index.is_static() ? index : wrap_index(index, x.size(axis));
  const Size end = begin.is(-1) ? Size(open_end) : begin + 1;
  return replace_run(x, axis, begin, end, onnx::Unsqueeze(source, {axis}));
}

OPWEAVE_TRANSLATION(slice) {
  const Value x = ctx.tensor("self");
  return slice(x, ctx.axis("dim", x), ctx.argument("start").value_or(0).to_size(),
               ctx.argument("end").value_or(open_end).to_size(), ctx.size("step"));
}

OPWEAVE_TRANSLATION(slice_scatter) {
  const Value x = ctx.tensor("self");
  const Axis axis = ctx.axis("dim", x);
  const Size begin = ctx.argument("start").value_or(0).to_size();
  const Size end = ctx.argument("end").value_or(open_end).to_size();
  const Size step = ctx.size("step");
  const Value part = ctx.tensor("src").to(x.dtype());
  if (known_empty(part)) return x;
  const bool same_side = begin.lowest() >= 0 || end.highest() < 0;
  const bool ordered =
      begin.is(0) || end.is(open_end) || (same_side && known_less_equal(begin, end));
  if (step.is(1) && ordered) return replace_run(x, axis, begin, end, part);
  return replace_slices(x, axis, max(wrap_index(begin, x.size(axis)), 0), step, part);
}

OPWEAVE_TRANSLATION(narrow) {
  const Value x = ctx.tensor("self");
  const Axis axis = ctx.axis("dim", x);
  const Value start = ctx.argument("start");
  const Size begin = (start.is_tensor() ? start.item() : start).to_size();
  return narrow(x, axis, wrap_index(begin, x.size(axis)), ctx.size("length"));
}

OPWEAVE_TRANSLATION(narrow_scatter) {
  const Value x = ctx.tensor("self");
  const Axis axis = ctx.axis("dim", x);
  const Size begin = wrap_index(ctx.size("start"), x.size(axis));
  return replace_slices(x, axis, begin, 1, ctx.tensor("src"));
}

OPWEAVE_TRANSLATION(diagonal) {
  const Diagonal diagonal(ctx, ctx.tensor("self"));
  return narrow(diagonal.flat, diagonal.axis, diagonal.begin, diagonal.length, diagonal.step);
}

OPWEAVE_TRANSLATION(diagonal_scatter) {
  const Value x = ctx.tensor("self");
  const Value part = ctx.tensor("src").to(x.dtype());
  if (known_empty(part)) return x;
  const Diagonal diagonal(ctx, x);
  const Value flat =
      replace_slices(diagonal.flat, diagonal.axis, diagonal.begin, diagonal.step, part);
  return permute(reshape(flat, diagonal.moved.shape()), inverse_order(diagonal.order));
}

OPWEAVE_TRANSLATION(fill_diagonal) {
  const Value x = ctx.tensor("self");
  // With `wrap`, the diagonal of a tall matrix starts again after each square and one row.
  const bool wraps = x.rank() == 2 && ctx.boolean("wrap");
  Size step = 0;
  for (const Size size : x.shape()) step = step * size + 1;
  const Size count = wraps ? ceil_divide(x.numel(), step) : min(x.size(0), x.size(1));
  const Value part = expand(ctx.scalar("fill_value").to(x.dtype()), {count});
  return reshape(replace_slices(flatten(x), 0, 0, step, part), x.shape());
}

OPWEAVE_TRANSLATION(unfold) {
  const Value x = ctx.tensor("self");
  const Size size = ctx.size("size");
  if (x.rank() == 0) return expand(x, {size});
  const Axis axis = ctx.axis("dimension", x);
  const Size step = ctx.size("step");
  const Value starts = positions((x.size(axis) - size) / step + 1, 0, step);
  const Value windows = onnx::Gather(x, pad_rank(starts, 0, 1) + positions(size), "axis"_a = axis);
  return aten::movedim(windows, axis + 1, -1);
}

OPWEAVE_TRANSLATION(as_strided) {
  return onnx::Gather(flatten(ctx.tensor("self")), storage_positions(ctx), "axis"_a = 0);
}

OPWEAVE_TRANSLATION(as_strided_scatter) {
  const Value x = ctx.tensor("self");
  const Value part = flatten(ctx.tensor("src").to(x.dtype()));
  const Value places = flatten(storage_positions(ctx));
  return reshape(scatter_slices(flatten(x), 0, places, part, Combine::replace), x.shape());
}
