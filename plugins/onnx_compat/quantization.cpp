// Rewrites of QuantizeLinear and DequantizeLinear.
#include "node.hpp"

namespace opweave::compat {
namespace {

bool quantizes(const Context& ctx) { return ctx.name() == "QuantizeLinear"; }
Value scale_of(const Context& ctx) { return ctx.argument(size_t{1}); }
Value zero_point_of(const Context& ctx) { return ctx.argument(size_t{2}); }

DType output_dtype(const Context& ctx) {
  if (ctx.integer("output_dtype") != 0) return static_cast<DType>(ctx.integer("output_dtype"));
  if (!quantizes(ctx)) return scale_of(ctx).dtype();
  return zero_point_of(ctx).is_none() ? DType::uint8 : zero_point_of(ctx).dtype();
}

/// A scale or a zero point in a shape that broadcasts over the node's input.
Value spread(const Context& ctx, Value parameter) {
  const Value x = ctx.tensor("x");
  if (parameter.numel().is(1)) return reshape(parameter, {});
  const Axis axis = ctx.axis("axis", x);
  const int64_t block = ctx.integer("block_size");
  if (block == 0) return column(parameter, x.rank() - axis - 1);
  return gather(parameter, Div(positions(x.size(axis)), block), axis);
}

}  // namespace

OPWEAVE_TRANSLATION(quantize_in_old_form) {
  Node node(ctx);
  node.set("output_dtype", none);
  if (!quantizes(ctx)) {
    require(output_dtype(ctx) == scale_of(ctx).dtype(), "this opset gives the dtype of the scale");
  } else if (zero_point_of(ctx).is_none() && output_dtype(ctx) != DType::uint8) {
    node.set("y_zero_point", filled(scale_of(ctx).shape(), 0, output_dtype(ctx)));
  }
  node.drop("precision", 0);
  if (ctx.opset() < 21) node.drop("block_size", 0);
  if (ctx.opset() < 19) node.drop("saturate", 1);
  if (ctx.opset() < 13) {
    require(scale_of(ctx).rank() == 0, "this opset has one scale for a whole tensor");
    node.set("axis", none);
  }
  return node.emit_exact();
}

OPWEAVE_TRANSLATION(dequantize_as_product) {
  const DType wide = accumulator(output_dtype(ctx));
  Value steps = ctx.tensor("x").to(wide);
  if (ctx.has("x_zero_point")) steps = Sub(steps, spread(ctx, zero_point_of(ctx).to(wide)));
  return Mul(steps, spread(ctx, scale_of(ctx).to(wide))).to(output_dtype(ctx));
}

OPWEAVE_TRANSLATION(quantize_by_rounding) {
  const DType dtype = output_dtype(ctx);
  require(is_integer(dtype) && bit_width(dtype) <= 16, "only short integers are rounded to");
  const auto wide = [](Value x) { return x.to(DType::float32); };
  Value steps = onnx::Round(Div(wide(ctx.tensor("x")), spread(ctx, wide(scale_of(ctx)))));
  if (ctx.has("y_zero_point")) steps = Add(steps, spread(ctx, wide(zero_point_of(ctx))));
  return onnx::Clip(steps, extreme(dtype, false), extreme(dtype, true)).to(dtype);
}

}  // namespace opweave::compat
