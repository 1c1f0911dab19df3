// Rewrites of Slice and Pad.
#include "node.hpp"

namespace opweave::compat {
namespace {

Ints sliced_axes(const Context& ctx) {
  if (ctx.has("axes")) return axes_in(ctx.tensor("axes"), ctx.tensor("data").rank());
  return iota(0, ctx.tensor("starts").size(0).require_static("the number of sliced axes"));
}

Ints slice_steps(const Context& ctx) {
  if (ctx.has("steps")) return constants_in(ctx.tensor("steps"), "a slice's step").to_ints();
  return Ints(sliced_axes(ctx).size(), 1);
}

/// A slice's start or end, counted from the front and clamped to [low, high].
Size clamped_bound(Size bound, Size size, Size low, Size high) {
  constexpr int64_t far = int64_t{1} << 62;
  if (bound.lowest() > far) return high;
  if (bound.highest() < -far) return low;
  const Size is_negative = min(max(-bound, 0), 1);
  return max(min(bound + is_negative * size, high), low);
}

/// What is added before each of the axes, then after each.
Shape full_pads(const Context& ctx) {
  const int64_t rank = ctx.tensor("data").rank();
  const Shape given = sizes_in(ctx.tensor("pads"));
  const Ints axes = axes_in(ctx.optional("axes"), rank);
  Shape pads(2 * rank, 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    pads[axes[i]] = given[i];
    pads[axes[i] + rank] = given[i + axes.size()];
  }
  return pads;
}

Value pad_with_fill(Value x, Axis axis, Size before, Size after, Value fill) {
  const auto border = [&](Size width) {
    Shape shape = x.shape();
    shape[axis] = width;
    return filled(shape, fill, x.dtype());
  };
  ValueList parts{x};
  if (!before.is(0)) parts.insert(parts.begin(), border(before));
  if (!after.is(0)) parts.push_back(border(after));
  return concat(parts, axis);
}

Value pad_from_itself(Value x, Axis axis, Size before, Size after, const std::string& mode) {
  const Size size = x.size(axis);
  const Value places = Sub(positions(before + size + after), before);
  if (mode == "wrap") return gather(x, Mod(places, max(size, 1)), axis);
  if (mode == "edge") return gather(x, Min(Max(places, 0), size - 1), axis);
  const Value folded = Abs(Sub(Mod(places, max(2 * size - 2, 1)), size - 1));
  return gather(x, Sub(size - 1, folded), axis);
}

}  // namespace

OPWEAVE_TRANSLATION(slice_with_attributes) {
  const Ints axes = sliced_axes(ctx);
  if (ctx.opset() == 10) {
    return Node(ctx).set("axes", Value(axes).to(ctx.tensor("starts").dtype())).emit_exact();
  }
  for (const int64_t step : slice_steps(ctx)) require(step == 1, "this opset's Slice has no step");
  return onnx::Slice.exact()(
      ctx.tensor("data"), "starts"_a = constants_in(ctx.tensor("starts"), "a slice's start"),
      "ends"_a = constants_in(ctx.tensor("ends"), "a slice's end"), "axes"_a = axes);
}

OPWEAVE_TRANSLATION(slice_as_gather) {
  Value x = ctx.tensor("data");
  const Ints axes = sliced_axes(ctx);
  const Ints steps = slice_steps(ctx);
  const Shape starts = sizes_in(ctx.tensor("starts"));
  const Shape ends = sizes_in(ctx.tensor("ends"));
  for (size_t i = 0; i < axes.size(); ++i) {
    const Size size = x.size(axes[i]);
    const int64_t back = steps[i] < 0 ? 1 : 0;
    const Size start = min(clamped_bound(starts[i], size, 0, size - back), size - back);
    const Size end = clamped_bound(ends[i], size, -back, size - back);
    const Size count = max(ceil_divide(end - start, steps[i]), 0);
    x = gather(x, Add(Mul(positions(count), steps[i]), start), axes[i]);
  }
  return x;
}

OPWEAVE_TRANSLATION(pad_all_axes) {
  require(ctx.string("mode") != "wrap", "this opset's Pad cannot wrap");
  Node node(ctx);
  node.set("axes", none);
  if (ctx.opset() >= 11) {
    if (ctx.has("axes")) node.set("pads", Value(full_pads(ctx)).to(DType::int64));
    return node.emit_exact();
  }
  if (ctx.has("constant_value")) {
    const double fill = constants_in(ctx.tensor("constant_value"), "the fill")[0].to_double();
    require(static_cast<float>(fill) == fill, "this opset's Pad takes a float32 fill");
    node.set("constant_value", none).set("value", fill);
  }
  return node.as_attribute("pads", Value(full_pads(ctx)).to_ints()).emit_exact();
}

OPWEAVE_TRANSLATION(pad_by_axis) {
  Value x = ctx.tensor("data");
  const std::string mode = ctx.string("mode");
  const Shape pads = full_pads(ctx);
  const Value fill = ctx.optional("constant_value").value_or(0);
  for (const Axis axis : iota(0, x.rank())) {
    Size before = pads[axis];
    Size after = pads[axis + x.rank()];
    const Size total = before + x.size(axis) + after;
    const Size cut = max(-before, 0);
    const bool crops = before.lowest() < 0 || after.lowest() < 0;
    // A fill may be cropped again from the other side; the other modes see only what is left.
    if (crops && mode != "constant") x = slice(x, axis, cut, x.size(axis) + min(after, 0));
    before = max(before, 0);
    after = max(after, 0);
    if (mode == "constant") {
      x = pad_with_fill(x, axis, before, after, fill);
      if (crops) x = slice(x, axis, cut, cut + total);
    } else if (!before.is(0) || !after.is(0)) {
      x = pad_from_itself(x, axis, before, after, mode);
    }
  }
  return x;
}

}  // namespace opweave::compat
