// Ops that copy a tensor's elements into another arrangement.
#include "layout.hpp"

using namespace opweave;
using namespace opweave::layout;

namespace {

Value roll(Value x, Axis axis, Size shift) {
  const Size size = x.size(axis);
  const bool within = known_less_equal(shift, size) && known_less_equal(-size, shift);
  const Size cut = within ? -shift : -shift % max(size, 1);
  if (cut.is(0)) return x;
  return concat({slice(x, axis, cut, open_end), slice(x, axis, 0, cut)}, axis)
      .with_shape(x.shape());
}

// Splits the last three axes into five, reorders these, and merges them into three again.
Value shuffle_pixels(Value x, const Shape& split, const Ints& order, const Shape& merged) {
  const int64_t leading = x.rank() - 3;
  Ints axes = iota(0, leading);
  for (const Axis axis : order) axes.push_back(leading + axis);
  const Value moved = permute(reshape(x, spliced(x.shape(), leading, x.rank(), split)), axes);
  return reshape(moved, spliced(x.shape(), leading, x.rank(), merged));
}

}  // namespace

OPWEAVE_TRANSLATION(repeat) {
  const Value given = ctx.tensor("self");
  Shape repeats = ctx.argument(size_t{1}).to_sizes();
  while (std::ssize(repeats) < given.rank()) repeats.insert(repeats.begin(), 1);
  const Value x = pad_rank(given, std::ssize(repeats) - given.rank(), 0);
  Shape shape = x.shape();
  bool broadcasts = true;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    broadcasts &= shape[axis].is(1) || repeats[axis].is(1);
    shape[axis] = shape[axis] * repeats[axis];
  }
  return broadcasts ? expand(given, shape) : onnx::Tile(x, repeats);
}

// Which element each place of the result comes from.
OPWEAVE_TRANSLATION(repeat_interleave_indices) {
  const Value repeats = ctx.tensor("repeats");
  const Size total = ctx.has("output_size") ? ctx.size("output_size")
                                            : max(aten::sum(repeats).item().to_size(), 0);
  // The index rises by one at the end of each run.
  const Value ends = aten::cumsum(repeats, 0);
  const Value rises =
      aten::scatter_add(aten::new_zeros(ends, {total + 1}), 0, ends, aten::ones_like(ends));
  return aten::cumsum(narrow(rises, 0, 0, total), 0).to(repeats.dtype());
}

OPWEAVE_TRANSLATION(repeat_interleave) {
  const Value x = ctx.has("dim") ? at_least_1d(ctx.tensor("self")) : flatten(ctx.tensor("self"));
  const Axis axis = ctx.has("dim") ? ctx.axis("dim", x) : 0;
  const Value repeats = ctx.argument("repeats");
  if (repeats.is_tensor()) {
    const Value indices = aten::repeat_interleave(expand(repeats, {x.size(axis)}),
                                                  "output_size"_a = ctx.argument("output_size"));
    return onnx::Gather(x, indices, "axis"_a = axis);
  }
  const Size count = repeats.to_size();
  if (count.is(1)) return x;
  const Value copies =
      expand(onnx::Unsqueeze(x, {axis + 1}), spliced(x.shape(), axis + 1, axis + 1, {count}));
  return reshape(copies, with_size(x.shape(), axis, x.size(axis) * count));
}

OPWEAVE_TRANSLATION(flip) {
  const Value x = ctx.tensor("self");
  Ints axes;
  for (const Axis axis : ctx.axes("dims", x)) {
    if (x.size(axis).highest() > 1) axes.push_back(axis);
  }
  if (axes.empty()) return x;
  const Ints backwards(axes.size(), -1);
  return onnx::Slice(x, backwards, Ints(axes.size(), -open_end), axes, backwards)
      .with_shape(x.shape());
}

OPWEAVE_TRANSLATION(roll) {
  Value x = ctx.tensor("self");
  const Shape shifts = ctx.sizes("shifts");
  if (x.rank() == 0 || known_empty(x)) return x;
  const Ints axes = ctx.axes("dims", x);
  if (axes.empty()) return reshape(roll(flatten(x), 0, shifts.at(0)), x.shape());
  for (size_t i = 0; i < axes.size(); ++i) x = roll(x, axes[i], shifts.at(i));
  return x;
}

OPWEAVE_TRANSLATION(rot90) {
  const Value x = ctx.tensor("self");
  const Ints axes = ctx.axes("dims", x);
  const int64_t turns = ctx.integer("k") & 3;
  if (turns % 2 == 0) return turns == 0 ? x : aten::flip(x, axes);
  return aten::transpose(aten::flip(x, {axes.at(turns == 1 ? 1 : 0)}), axes.at(0), axes.at(1));
}

OPWEAVE_TRANSLATION(pixel_shuffle) {
  const Value x = ctx.tensor("self");
  const int64_t factor = ctx.integer("upscale_factor");
  const Size channels = x.size(-3) / (factor * factor);
  const Size height = x.size(-2);
  const Size width = x.size(-1);
  const Shape merged = {channels, height * factor, width * factor};
  if (x.rank() == 4 && is_floating(x.dtype()) && !known_empty(x)) {
    return onnx::DepthToSpace(x, "blocksize"_a = factor, "mode"_a = "CRD")
        .with_shape(joined({x.size(0)}, merged));
  }
  return shuffle_pixels(x, {channels, factor, factor, height, width}, {0, 3, 1, 4, 2}, merged);
}

// SpaceToDepth orders the channels differently.
OPWEAVE_TRANSLATION(pixel_unshuffle) {
  const Value x = ctx.tensor("self");
  const int64_t factor = ctx.integer("downscale_factor");
  const Size channels = x.size(-3);
  const Size height = x.size(-2) / factor;
  const Size width = x.size(-1) / factor;
  return shuffle_pixels(x, {channels, height, factor, width, factor}, {0, 2, 4, 1, 3},
                        {channels * factor * factor, height, width});
}

OPWEAVE_TRANSLATION(channel_shuffle) {
  const Value x = ctx.tensor("self");
  const Size groups = ctx.size("groups");
  const Value grouped = reshape(x, spliced(x.shape(), 1, 2, {groups, x.size(1) / groups}));
  return reshape(aten::transpose(grouped, 1, 2), x.shape());
}

OPWEAVE_TRANSLATION(triangle) {
  const Value x = ctx.tensor("self");
  if (known_empty(x)) return x;
  return onnx::Trilu(x, ctx.scalar("diagonal").to(DType::int64),
                     "upper"_a = ctx.name() == "triu" ? 1 : 0);
}

OPWEAVE_TRANSLATION(diag_embed) {
  const Value x = ctx.tensor("self");
  const int64_t offset = ctx.integer("offset");
  const Size side = x.size(-1) + (offset < 0 ? -offset : offset);
  const Value zeros = aten::new_zeros(x, spliced(x.shape(), x.rank() - 1, x.rank(), {side, side}));
  return aten::movedim(aten::diagonal_scatter(zeros, x, offset, -2, -1), {-2, -1},
                       {ctx.integer("dim1"), ctx.integer("dim2")});
}

OPWEAVE_TRANSLATION(combinations) {
  const Value x = ctx.tensor("self");
  const int64_t length = ctx.integer("r");
  if (length == 0) return aten::new_zeros(x, {0});
  const Value all = positions(x.size(0));
  // Each round follows every choice so far with each index that may come next.
  Value choices = pad_rank(all, 0, 1);
  Size count = x.size(0);
  const bool repeats = ctx.boolean("with_replacement");
  for (int64_t chosen = 1; chosen < length; ++chosen) {
    const Value last = slice(choices, 1, -1, open_end);
    count = count * max(x.size(0) + (repeats ? chosen : -chosen), 0) / (chosen + 1);
    const Value pairs = aten::nonzero(repeats ? last <= all : last < all).with_shape({count, 2});
    const Value earlier = aten::index_select(choices, 0, aten::select(pairs, 1, 0));
    choices = concat({earlier, slice(pairs, 1, 1, 2)}, 1);
  }
  return onnx::Gather(x, choices, "axis"_a = 0);
}
