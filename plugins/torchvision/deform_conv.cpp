// Deformable convolution.
#include <opweave/plugin.hpp>

using namespace opweave;

namespace {

Ints height_and_width(const Context& ctx, const std::string& name) {
  return {ctx.integer(name + "_h"), ctx.integer(name + "_w")};
}

/// Where each tap falls along one axis before it is moved: [taps, windows].
Value tap_positions(const Context& ctx, size_t axis) {
  const auto spatial = static_cast<int64_t>(axis) + 2;
  const Value taps =
      aten::arange(ctx.tensor("weight").size(spatial)) * height_and_width(ctx, "dilation")[axis];
  const Value windows =
      aten::arange(ctx.tensor("offset").size(spatial)) * height_and_width(ctx, "stride")[axis];
  return aten::unsqueeze(taps, 1) + windows - height_and_width(ctx, "pad")[axis];
}

/// Reads `images`, [planes, channels, height, width], between pixels. `rows` and `columns` are
/// [planes, points]; the result is [planes, channels, points].
Value sample_by_grid(Value images, Value rows, Value columns) {
  const Value grid = aten::stack(
      {(columns * 2 + 1) / images.size(3) - 1, (rows * 2 + 1) / images.size(2) - 1}, -1);
  return aten::squeeze(aten::grid_sampler(images, aten::unsqueeze(grid, 1), 0, 0, false), 2);
}

/// The same from the very pixels that torchvision reads. A grid's rounding would spread a NaN to
/// other points than it does.
Value sample_by_gathering(Value images, Value rows, Value columns) {
  const Size height = images.size(2);
  const Size width = images.size(3);
  const Value inside = (rows > -1) & (rows < height) & (columns > -1) & (columns < width);
  const Value framed = aten::flatten(aten::constant_pad_nd(images, {1, 2, 1, 2}), 2);
  // A point outside reads only the zeros of the frame.
  const auto split = [&](Value places, Size size) {
    const Value pixel = aten::where(inside, aten::floor(places), size).to(DType::int64) + 1;
    const Value share = aten::where(aten::isinf(places), 0, places - aten::floor(places));
    return std::pair(pixel, aten::unsqueeze(share, 1));
  };
  const auto [top, down] = split(rows, height);
  const auto [left, across] = split(columns, width);
  const Value first = aten::unsqueeze(top * (width + 3) + left, 1);
  const auto read = [&](Size step) {
    return aten::gather(framed, 2, aten::expand(first + step, {-1, images.size(1), -1}));
  };
  const auto blend = [](Value a, Value b, Value share) { return a * (1 - share) + b * share; };
  const Value upper = blend(read(0), read(1), across);
  return blend(upper, blend(read(width + 3), read(width + 4), across), down);
}

}  // namespace

OPWEAVE_TRANSLATION(deform_conv_node) {
  const Value weight = ctx.tensor("weight");
  const Value offset = ctx.tensor("offset");
  const Ints pad = height_and_width(ctx, "pad");
  return onnx::DeformConv(ctx.tensor("input"), weight, offset, ctx.tensor("bias"),
                          ctx.boolean("use_mask") ? ctx.tensor("mask") : none,
                          "dilations"_a = height_and_width(ctx, "dilation"),
                          "group"_a = ctx.integer("groups"),
                          "offset_group"_a = ctx.integer("offset_groups"),
                          "pads"_a = Ints{pad[0], pad[1], pad[0], pad[1]},
                          "strides"_a = height_and_width(ctx, "stride"))
      .with_shape({offset.size(0), weight.size(0), offset.size(2), offset.size(3)});
}

// Samples the moved taps, then applies the weights as a 1 by 1 convolution.
OPWEAVE_TRANSLATION(deform_conv) {
  const Value x = ctx.tensor("input");
  const Value weight = ctx.tensor("weight");
  const Value offset = ctx.tensor("offset");
  const Size groups = ctx.size("offset_groups");
  const Size planes = x.size(0) * groups;
  const Size taps = weight.size(2) * weight.size(3);
  const Size rows = offset.size(2);
  const Size columns = offset.size(3);

  const Value moves =
      aten::reshape(offset, {planes, weight.size(2), weight.size(3), 2, rows, columns});
  const auto moved = [&](size_t axis, const Ints& other_axes) {
    return aten::flatten(
        aten::select(moves, 3, axis) + onnx::Unsqueeze(tap_positions(ctx, axis), other_axes), 1);
  };
  const Value images = aten::reshape(x, {planes, x.size(1) / groups, x.size(2), x.size(3)});
  const Value moved_rows = moved(0, {1, 3});
  const auto sample = ctx.assumes_finite() ? sample_by_grid : sample_by_gathering;
  Value samples = sample(images, moved_rows, moved(1, {0, 2}));
  if (ctx.boolean("use_mask")) {
    samples = samples * aten::reshape(ctx.tensor("mask"), {planes, 1, taps * rows * columns});
  }
  return aten::conv2d(aten::reshape(samples, {x.size(0), x.size(1) * taps, rows, columns}),
                      aten::reshape(weight, {weight.size(0), weight.size(1) * taps, 1, 1}),
                      ctx.tensor("bias"), "groups"_a = ctx.integer("groups"));
}
