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
  const auto normalised = [&](size_t axis, const Ints& other_axes) {
    const Value position =
        aten::select(moves, 3, axis) + onnx::Unsqueeze(tap_positions(ctx, axis), other_axes);
    return (position * 2 + 1) / x.size(static_cast<int64_t>(axis) + 2) - 1;
  };
  const Value grid = aten::stack({normalised(1, {0, 2}), normalised(0, {1, 3})}, -1);
  Value samples =
      aten::grid_sampler(aten::reshape(x, {planes, x.size(1) / groups, x.size(2), x.size(3)}),
                         aten::reshape(grid, {planes, taps, rows * columns, 2}), 0, 0, false);
  if (ctx.boolean("use_mask")) {
    samples = samples * aten::reshape(ctx.tensor("mask"), {planes, 1, taps, rows * columns});
  }
  return aten::conv2d(aten::reshape(samples, {x.size(0), x.size(1) * taps, rows, columns}),
                      aten::reshape(weight, {weight.size(0), weight.size(1) * taps, 1, 1}),
                      ctx.tensor("bias"), "groups"_a = ctx.integer("groups"));
}
