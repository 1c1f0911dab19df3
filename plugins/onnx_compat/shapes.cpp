// Rewrites of the nodes that read or change a tensor's shape.
#include "node.hpp"

namespace opweave::compat {

OPWEAVE_TRANSLATION(shape_then_slice) {
  const Value x = ctx.tensor("data");
  const Value whole = onnx::Shape.exact()(x).with_type(
      DType::int64, ValueList{x.has_rank() ? Value(x.rank()) : none});
  const int64_t end = ctx.has("end") ? ctx.integer("end") : INT64_MAX;
  return slice(whole, 0, ctx.integer("start"), end);
}

// Before `allowzero`, a 0 copies the input's size. So a size that turns out to be 0 is sent as -1.
// That is exact for one empty axis; with two, the runtime reports an error.
OPWEAVE_TRANSLATION(reshape_without_allowzero) {
  const Value x = ctx.tensor("data");
  const Value shape = ctx.tensor("shape");
  const Value known = shape.contents();
  for (const Size size : known.is_none() ? Shape{} : known.to_sizes()) {
    if (size.is(0)) return filled(known.to_sizes(), 0, x.dtype());
    if (size.is(-1)) return onnx::Reshape.exact()(x, shape);
  }
  return onnx::Reshape.exact()(x, Sub(shape, Equal(shape, 0).to(DType::int64)));
}

OPWEAVE_TRANSLATION(flatten_as_reshape) {
  const Value x = ctx.tensor("input");
  const int64_t axis = ctx.integer("axis") + (ctx.integer("axis") < 0 ? x.rank() : 0);
  return reshape(x, {product(x.shape(), 0, axis), product(x.shape(), axis)});
}

OPWEAVE_TRANSLATION(squeeze_as_reshape) {
  const Value x = ctx.tensor("data");
  const Value given = constants_in(ctx.tensor("axes"), "the axes");
  const bool adds = ctx.name() == "Unsqueeze";
  const int64_t rank = x.rank() + (adds ? given.length() : 0);
  const Ints axes = axes_in(given, rank);
  Shape shape;
  Axis source = 0;
  for (const Axis axis : iota(0, rank)) {
    if (!contains(axes, axis)) {
      shape.push_back(x.size(adds ? source++ : axis));
    } else if (adds) {
      shape.emplace_back(1);
    }
  }
  return reshape(x, shape);
}

OPWEAVE_TRANSLATION(expand_as_tile) {
  Shape repeats = sizes_in(ctx.tensor("shape"));
  const int64_t added = static_cast<int64_t>(repeats.size()) - ctx.tensor("input").rank();
  if (added < 0) repeats.insert(repeats.begin(), -added, 1);
  const Value x = unsqueeze(ctx.tensor("input"), iota(0, added));
  bool grows = false;
  for (const Axis axis : iota(0, x.rank())) {
    const Size size = x.size(axis);
    const Size is_one = min(size, 1) - min(max(size - 1, 0), 1);
    Size& count = repeats[axis];
    count = known_equal(size, count) ? 1 : 1 + (count - 1) * is_one;
    grows |= !count.is(1);
  }
  return grows ? onnx::Tile(x, repeats) : x;
}

OPWEAVE_TRANSLATION(expand_as_product) {
  const Value x = ctx.tensor("input");
  // One small constant for each axis, where a single one would be as large as the result.
  const Shape shape = sizes_in(ctx.tensor("shape"));
  const auto rank = static_cast<int64_t>(shape.size());
  Value result = unsqueeze(x, iota(0, rank - x.rank()));
  for (const Axis axis : iota(0, rank)) {
    if (shape[axis].is(1) || known_equal(shape[axis], result.size(axis - rank))) continue;
    const Value ones = Value(Ints(shape[axis].require_static("an expanded size"), 1)).to(x.dtype());
    result = (x.dtype() == DType::boolean ? And : Mul)(result, column(ones, rank - axis - 1));
  }
  return result;
}

OPWEAVE_TRANSLATION(tile_as_gather) {
  Value x = ctx.tensor("input");
  const Shape repeats = sizes_in(ctx.tensor("repeats"));
  for (const Axis axis : iota(0, x.rank())) {
    if (repeats[axis].is(1)) continue;
    x = gather(x, Mod(positions(x.size(axis) * repeats[axis]), max(x.size(axis), 1)), axis);
  }
  return x;
}

OPWEAVE_TRANSLATION(constant_of_shape_as_expand) {
  const Value fill =
      ctx.has("value") ? reshape(ctx.tensor("value"), {}) : Value(0).to(DType::float32);
  return Expand(fill, ctx.tensor("input"));
}

OPWEAVE_TRANSLATION(broadcast_inputs) {
  ValueList inputs = ctx.list("data_0");
  const Shape shape = broadcast_shape(inputs);
  for (Value& input : inputs) input = shape.empty() ? input : Expand(input, shape);
  return Node(ctx).set("data_0", inputs).emit_exact();
}

OPWEAVE_TRANSLATION(depth_to_space) {
  const Value x = ctx.tensor("input");
  const Shape s = x.shape();
  const int64_t block = ctx.integer("blocksize");
  const Size depth = s[1] / (block * block);
  const Value moved =
      ctx.string("mode") == "CRD"
          ? transpose(reshape(x, {s[0], depth, block, block, s[2], s[3]}), {0, 1, 4, 2, 5, 3})
          : transpose(reshape(x, {s[0], block, block, depth, s[2], s[3]}), {0, 3, 4, 1, 5, 2});
  return reshape(moved, {s[0], depth, s[2] * block, s[3] * block});
}

OPWEAVE_TRANSLATION(space_to_depth) {
  const Value x = ctx.tensor("input");
  const Shape s = x.shape();
  const int64_t block = ctx.integer("blocksize");
  const Value blocks = reshape(x, {s[0], s[1], s[2] / block, block, s[3] / block, block});
  return reshape(transpose(blocks, {0, 3, 5, 1, 2, 4}),
                 {s[0], s[1] * block * block, s[2] / block, s[3] / block});
}

OPWEAVE_TRANSLATION(cast_like_as_cast) {
  require(ctx.boolean("saturate") && ctx.string("round_mode") == "up",
          "the cast must be a plain one");
  return ctx.tensor("input").to(ctx.tensor("target_type").dtype());
}

}  // namespace opweave::compat
