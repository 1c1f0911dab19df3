// Rewrites of Resize.
#include <cmath>

#include "interpolation.hpp"
#include "node.hpp"

namespace opweave::compat {
namespace {

bool has_sizes(const Context& ctx) {
  return ctx.has("sizes") && !ctx.tensor("sizes").numel().is(0);
}

Ints resized_axes(const Context& ctx) {
  require(ctx.string("keep_aspect_ratio_policy") == "stretch", "each axis must have its own size");
  return axes_in(ctx.optional("axes"), ctx.tensor("X").rank());
}

Shape all_sizes(const Context& ctx) {
  Shape sizes = ctx.tensor("X").shape();
  const Shape given = sizes_in(ctx.tensor("sizes"));
  size_t next = 0;
  for (const Axis axis : resized_axes(ctx)) sizes[axis] = given.at(next++);
  return sizes;
}

std::vector<double> all_scales(const Context& ctx) {
  std::vector<double> scales(ctx.tensor("X").rank(), 1);
  const Value given = constants_in(ctx.tensor("scales"), "the scales");
  int64_t next = 0;
  for (const Axis axis : resized_axes(ctx)) scales[axis] = given[next++].to_double();
  return scales;
}

/// One axis of a resize. `scale` is a tensor of rank 0 in the dtype of the coordinates.
struct Stretch {
  Axis axis;
  Size from;
  Size to;
  Value scale;
};

Value source_coordinates(const std::string& mode, const Stretch& stretch) {
  const DType dtype = stretch.scale.dtype();
  const Value places = positions(stretch.to, dtype);
  if (mode == "asymmetric") return Div(places, stretch.scale);
  if (mode == "align_corners") return Div(Mul(places, stretch.from - 1), max(stretch.to - 1, 1));
  const Value centred = Sub(Div(Add(places, 0.5), stretch.scale), 0.5);
  if (mode == "half_pixel") return centred;
  if (mode == "pytorch_half_pixel") return Mul(centred, min(stretch.to - 1, 1));
  require(mode == "half_pixel_symmetric", "a resize that crops cannot be rewritten");
  return Add(centred, Mul(Sub(stretch.from, Div(stretch.to, stretch.scale)), 0.5));
}

Value nearest(const std::string& mode, Value source) {
  if (mode == "floor") return Floor(source);
  if (mode == "ceil") return onnx::Ceil(source);
  return mode == "round_prefer_ceil" ? Floor(Add(source, 0.5)) : onnx::Ceil(Sub(source, 0.5));
}

Value resize_axis(const Context& ctx, Value x, const Stretch& stretch) {
  const Value source = source_coordinates(ctx.string("coordinate_transformation_mode"), stretch);
  const Size last = stretch.from - 1;
  if (ctx.string("mode") == "nearest") {
    return gather(x, clamped_indices(nearest(ctx.string("nearest_mode"), source), last),
                  stretch.axis);
  }
  const bool cubic = ctx.string("mode") == "cubic";
  const bool antialias = ctx.boolean("antialias");
  Size reach = cubic ? 2 : 1;
  if (antialias) reach = max(reach, ceil_divide(reach * stretch.from, max(stretch.to, 1)));
  const Value taps = Add(column(Floor(source)), Sub(positions(2 * reach, x.dtype()), reach - 1));
  Value offsets = Sub(taps, column(source));
  if (antialias) offsets = Mul(offsets, Min(stretch.scale, 1));
  Value weights = interpolation_weight(offsets, cubic, ctx.floating("cubic_coeff_a"));
  if (ctx.boolean("exclude_outside")) {
    weights = Where(Or(Less(taps, 0), Greater(taps, last)), 0, weights);
  }
  if (antialias || ctx.boolean("exclude_outside")) weights = Div(weights, sum(weights, {1}, true));
  const Value samples = gather(x, clamped_indices(taps, last), stretch.axis);
  return sum(Mul(samples, column(weights, x.rank() - stretch.axis - 1)), {stretch.axis + 1});
}

}  // namespace

OPWEAVE_TRANSLATION(resize_without_axes) {
  require(ctx.string("coordinate_transformation_mode") != "tf_crop_and_resize",
          "a resize that crops must keep its axes");
  Node node(ctx);
  if (has_sizes(ctx)) {
    node.set("sizes", Value(all_sizes(ctx)).to(DType::int64));
  } else {
    node.set("scales", Value(all_scales(ctx)).to(DType::float32));
  }
  return node.set("axes", none).emit();
}

OPWEAVE_TRANSLATION(resize_in_old_form) {
  require(ctx.opset() >= 11, "this opset's Resize has no coordinate modes");
  const std::string mode = ctx.string("coordinate_transformation_mode");
  require(mode != "half_pixel_symmetric", "this opset has no half_pixel_symmetric");
  Node node(ctx);
  if (ctx.opset() == 18) return node.emit_exact();
  require(!ctx.has("axes"), "this opset's Resize has no axes");
  node.drop("antialias", 0).drop("keep_aspect_ratio_policy", "stretch");
  for (const char* required : {"roi", "scales"}) {
    if (ctx.opset() < 13 && !ctx.has(required))
      node.set(required, Value(Ints{}).to(DType::float32));
  }
  return node.emit_exact();
}

// The first versions leave the coordinates open, but all agree on repeating each element.
OPWEAVE_TRANSLATION(resize_by_repeating) {
  const Value x = ctx.tensor("X");
  const std::string mode = ctx.string("coordinate_transformation_mode");
  const std::string rounding = ctx.string("nearest_mode");
  const bool repeats = mode == "asymmetric" ? rounding == "floor"
                                            : mode == "half_pixel" && rounding.starts_with("round");
  require(repeats && ctx.string("mode") == "nearest", "this opset can only repeat elements");
  std::vector<double> scales;
  if (has_sizes(ctx)) {
    for (const Size size : all_sizes(ctx)) {
      const Size from = x.size(static_cast<Axis>(scales.size()));
      int64_t factor = 1;
      while (factor < 64 && !known_equal(from * factor, size)) ++factor;
      require(known_equal(from * factor, size), "this opset needs whole scales");
      scales.push_back(static_cast<double>(factor));
    }
  } else {
    scales = all_scales(ctx);
  }
  for (const double scale : scales)
    require(scale == std::floor(scale), "this opset needs whole scales");
  if (ctx.opset() < 9) return onnx::Upsample.exact()(x, "scales"_a = scales);
  return (ctx.opset() < 10 ? onnx::Upsample : onnx::Resize)
      .exact()(x, Value(scales).to(DType::float32));
}

OPWEAVE_TRANSLATION(resize_by_gathering) {
  const DType dtype = ctx.tensor("X").dtype();
  const bool picks = ctx.string("mode") == "nearest";
  require(picks || is_floating(dtype), "integers can only be resized to the nearest");
  Value x = ctx.tensor("X").to(picks ? dtype : accumulator(dtype));
  const DType coordinates = picks ? DType::float32 : x.dtype();
  for (const Axis axis : resized_axes(ctx)) {
    Stretch stretch{axis, x.size(axis), 0, none};
    if (has_sizes(ctx)) {
      stretch.to = all_sizes(ctx)[axis];
      if (known_equal(stretch.from, stretch.to)) continue;
      stretch.scale = Div(Value(stretch.to).to(coordinates), stretch.from);
    } else {
      const double scale = all_scales(ctx)[axis];
      if (scale == 1) continue;
      stretch.scale = Value(scale).to(coordinates);
      const Value length = Mul(Value(stretch.from).to(DType::float32), scale);
      stretch.to = scale == std::floor(scale) ? stretch.from * static_cast<int64_t>(scale)
                                              : sizes_in(length.to(DType::int64))[0];
    }
    x = resize_axis(ctx, x, stretch);
  }
  return x.to(dtype);
}

}  // namespace opweave::compat
