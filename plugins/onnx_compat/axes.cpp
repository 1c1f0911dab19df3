// Older spellings of axes: attributes instead of inputs, and never negative.
#include "node.hpp"

namespace opweave::compat {

OPWEAVE_TRANSLATION(axis_from_start) {
  const Value first = ctx.argument(size_t{0});
  const Value x = first.is_list() ? first[0] : first;
  Node node(ctx);
  if (ctx.has("axis") && ctx.integer("axis") < 0) node.set("axis", ctx.integer("axis") + x.rank());
  return node.drop("select_last_index", 0).emit_exact();
}

OPWEAVE_TRANSLATION(reduce_with_attribute) {
  const Value x = ctx.tensor("data");
  const Ints axes = ctx.has("axes") ? axes_in(ctx.tensor("axes"), x.rank()) : Ints{};
  if (axes.empty() && ctx.boolean("noop_with_empty_axes")) {
    const std::string_view name = ctx.name();
    require(name.find("Log") == name.npos && name != "ReduceL1" && name != "ReduceL2" &&
                name != "ReduceSumSquare",
            "this opset cannot reduce over no axes");
    return x;
  }
  return Node(ctx)
      .as_attribute("axes", axes.empty() ? none : Value(axes))
      .set("noop_with_empty_axes", none)
      .emit_exact();
}

OPWEAVE_TRANSLATION(squeeze_with_attribute) {
  if (!ctx.has("axes")) return Node(ctx).emit_exact();
  const Value x = ctx.tensor("data");
  const Value given = constants_in(ctx.tensor("axes"), "the axes");
  if (given.length() == 0) return x;
  const int64_t rank = x.rank() + (ctx.name() == "Unsqueeze" ? given.length() : 0);
  const Ints axes = axes_in(given, rank);
  Ints ascending;  // as old shape inference assumes
  for (const Axis axis : iota(0, rank)) {
    if (contains(axes, axis)) ascending.push_back(axis);
  }
  return Node(ctx).as_attribute("axes", ascending).emit_exact();
}

// The old versions work on all axes from `axis` on at once, so they serve only for the last.
OPWEAVE_TRANSLATION(softmax_over_last_axis) {
  const Value x = ctx.tensor("input");
  const Axis axis = ctx.axis("axis", x);
  const Value moved = move_axis(x, axis, -1);
  const Value y = Node(ctx).set("input", moved).set("axis", x.rank() - 1).emit_exact();
  return move_axis(y.with_type_of(moved), -1, axis);
}

namespace {

Shape split_sizes(const Context& ctx) {
  if (ctx.has("split")) return sizes_in(ctx.tensor("split"));
  const auto count = static_cast<int64_t>(ctx.result_count());
  const Size total = ctx.tensor("input").size(ctx.integer("axis"));
  Shape sizes(count, ceil_divide(total, count));
  sizes.back() = total - sizes.front() * (count - 1);
  return sizes;
}

}  // namespace

OPWEAVE_TRANSLATION(split_by_sizes) {
  const Shape sizes = split_sizes(ctx);
  bool even = true;
  for (const Size size : sizes) even &= known_equal(size, sizes[0]);
  Node node(ctx);
  node.set("axis", ctx.axis("axis", ctx.tensor("input"))).set("num_outputs", none);
  if (even && !sizes[0].is_static()) return node.set("split", none).emit_exact();
  if (ctx.opset() >= 13) return node.set("split", Value(sizes).to(DType::int64)).emit_exact();
  return node.as_attribute("split", Value(sizes).to_ints()).emit_exact();
}

OPWEAVE_TRANSLATION(split_as_slices) {
  ValueList parts;
  Size begin = 0;
  for (const Size size : split_sizes(ctx)) {
    parts.push_back(slice(ctx.tensor("input"), ctx.integer("axis"), begin, begin + size));
    begin = begin + size;
  }
  return awaited(ctx, parts);
}

}  // namespace opweave::compat
