// PyTorch's advanced indexing, for reading and for writing.
#include "layout.hpp"
#include "scatter.hpp"

using namespace opweave;
using namespace opweave::layout;

namespace {

bool is_mask(Value index) {
  return index.dtype() == DType::boolean || index.dtype() == DType::uint8;
}

// A list of indices that holds one mask and nothing else.
struct LoneMask {
  Value mask;
  Axis begin = 0, end = 0;
};

std::optional<LoneMask> lone_mask(const ValueList& indices) {
  std::optional<LoneMask> found;
  for (Axis axis = 0; axis < std::ssize(indices); ++axis) {
    const Value index = indices[axis];
    if (index.is_none()) continue;
    if (found || !is_mask(index)) return std::nullopt;
    found = {index.to(DType::boolean), axis, axis + index.rank()};
  }
  return found;
}

// A list of indices, with masks turned into an int64 tensor for each axis that they cover.
struct Selection {
  Selection(Value x, const ValueList& given) {
    Axis axis = 0;
    for (const Value index : given) {
      if (index.is_none()) {
        ++axis;
        continue;
      }
      require(!is_mask(index) || index.rank() > 0, "a mask of rank 0 must be the only index");
      for (const Value each :
           is_mask(index) ? aten::nonzero_numpy(index).items() : ValueList{index}) {
        indices.push_back(each.to(DType::int64));
        axes.push_back(axis++);
      }
    }
    require(!axes.empty() && axes.back() < x.rank(), "the indices do not fit the tensor's rank");
    shape = broadcast_shape(indices);
    const Ints others = other_axes(x.rank(), axes);
    order = joined(axes, others);
    for (const Axis other : others) rest.push_back(x.size(other));
    // Indexed axes that stand together keep their place; otherwise they move to the front.
    place = axes.back() - axes.front() + 1 == std::ssize(axes) ? axes.front() : 0;
  }

  Shape result_shape() const { return spliced(rest, place, place, shape); }

  // Turns the axes of the result into those of GatherND and ScatterND, which index the front.
  Ints indexed_first() const {
    const Ints indexed = iota(place, place + std::ssize(shape));
    return joined(indexed, other_axes(std::ssize(shape) + std::ssize(rest), indexed));
  }

  Value coordinates() const {
    ValueList columns;
    for (const Value index : indices) {
      columns.push_back(expand(pad_rank(index, 0, 1), joined(shape, {1})));
    }
    return concat(columns, std::ssize(shape));
  }

  Ints axes, order;
  ValueList indices;
  Shape shape, rest;
  Axis place = 0;
};

// Assignment ignores leading axes of size 1 that the destination lacks.
Value fit_rank(Value values, int64_t rank) {
  if (values.rank() <= rank) return values;
  return reshape(values, spliced(values.shape(), 0, values.rank() - rank));
}

// With the same values for all that a mask picks, nothing needs to be counted.
std::optional<Value> fill_by_mask(Value x, const LoneMask& lone, Value values, bool accumulate) {
  const int64_t trailing = x.rank() - lone.end;
  if (!product(values.shape(), 0, values.rank() > trailing ? values.rank() - trailing : 0).is(1)) {
    return std::nullopt;
  }
  const Value fill = fit_rank(values, trailing);
  return onnx::Where(pad_rank(lone.mask, 0, trailing), accumulate ? x + fill : fill, x)
      .with_shape(x.shape());
}

// The unsafe masked ops may be given any index where their mask is false.
ValueList clamped_indices(const Context& ctx) {
  const Value x = ctx.tensor("self");
  ValueList indices = ctx.list("indices");
  for (Axis axis = 0; axis < std::ssize(indices); ++axis) {
    Value& index = indices[axis];
    if (!index.is_none()) index = aten::clamp(index, -x.size(axis), x.size(axis) - 1);
  }
  return indices;
}

}  // namespace

OPWEAVE_TRANSLATION(index) {
  const Value x = ctx.tensor("self");
  const ValueList indices = ctx.list("indices");
  if (const auto lone = lone_mask(indices); lone && !known_empty(x)) {
    const Size covered = product(x.shape(), lone->begin, lone->end);
    const Value rows = reshape(x, spliced(x.shape(), lone->begin, lone->end, {covered}));
    return onnx::Compress(rows, flatten(lone->mask), "axis"_a = lone->begin);
  }
  const Selection selection(x, indices);
  const Shape shape = selection.result_shape();
  if (known_empty(x) || product(shape).is(0)) return aten::new_zeros(x, shape);
  if (selection.axes.size() == 1) {
    return onnx::Gather(x, selection.indices[0], "axis"_a = selection.axes[0]);
  }
  const Value picked = onnx::GatherND(permute(x, selection.order), selection.coordinates());
  return permute(picked, inverse_order(selection.indexed_first()));
}

OPWEAVE_TRANSLATION(index_put) {
  const Value x = ctx.tensor("self");
  const ValueList indices = ctx.list("indices");
  const Value given = ctx.argument("values").to(x.dtype());
  const bool accumulate = ctx.boolean("accumulate");
  if (known_empty(x)) return x;
  if (const auto lone = lone_mask(indices)) {
    if (const auto filled = fill_by_mask(x, *lone, given, accumulate)) return *filled;
  }
  const Selection selection(x, indices);
  const Shape shape = selection.result_shape();
  if (product(shape).is(0)) return x;
  const Value values = expand(fit_rank(given, std::ssize(shape)), shape);
  const Size count = product(selection.shape);
  const Combine combine = accumulate ? Combine::add : Combine::replace;
  if (selection.axes.size() == 1) {
    const Axis axis = selection.axes[0];
    const Value slices = reshape(values, with_size(x.shape(), axis, count));
    return scatter_slices(x, axis, flatten(selection.indices[0]), slices, combine);
  }

  const Value moved = permute(x, selection.order);
  const Value updates = permute(values, selection.indexed_first());
  if (!accumulate) {
    return permute(onnx::ScatterND(moved, selection.coordinates(), updates),
                   inverse_order(selection.order));
  }
  Value row;
  Size rows = 1;
  for (size_t i = 0; i < selection.axes.size(); ++i) {
    const Size size = x.size(selection.axes[i]);
    const Value index = selection.indices[i] % size;
    row = i == 0 ? index : row * size + index;
    rows = rows * size;
  }
  const Value sums =
      scatter_slices(reshape(moved, joined({rows}, selection.rest)), 0, reshape(row, {count}),
                     reshape(updates, joined({count}, selection.rest)), combine);
  return permute(reshape(sums, moved.shape()), inverse_order(selection.order));
}

OPWEAVE_TRANSLATION(unsafe_masked_index) {
  const Value x = ctx.tensor("self");
  const Value picked = aten::index(x, known_empty(x) ? ctx.list("indices") : clamped_indices(ctx));
  return aten::masked_fill(picked, ~ctx.tensor("mask"), ctx.scalar("fill"));
}

OPWEAVE_TRANSLATION(unsafe_masked_index_put_accumulate) {
  const Value values = aten::masked_fill(ctx.tensor("values"), ~ctx.tensor("mask"), 0);
  return aten::index_put(ctx.tensor("self"), clamped_indices(ctx), values, true);
}
