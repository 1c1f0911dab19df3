// Rewrites of GridSample, AffineGrid and RoiAlign.
#include "interpolation.hpp"
#include "node.hpp"

namespace opweave::compat {
namespace {

/// Brings coordinates into the image, unless it is padded with zeros.
Value bring_inside(const Context& ctx, Value places, Size size) {
  const std::string padding = ctx.string("padding_mode");
  if (padding == "zeros") return places;
  if (padding == "reflection") {
    const double edge = ctx.boolean("align_corners") ? 0 : -0.5;
    const Size span = ctx.boolean("align_corners") ? max(size - 1, 1) : size;
    const Value distance = Abs(Sub(places, edge));
    const Value within = Sub(distance, Mul(Floor(Div(distance, 2 * span)), 2 * span));
    places = Add(Sub(span, Abs(Sub(within, span))), edge);
  }
  return Min(Max(places, 0), size - 1);
}

/// The positions that a coordinate reads along one axis, and their weights; each [N, points, taps].
struct Taps {
  Value places;
  Value weights;
};

Taps taps_of(const Context& ctx, Value coordinate, Size size) {
  const Value shifted = Add(coordinate, 1);
  Value source = ctx.boolean("align_corners") ? Mul(Mul(shifted, 0.5), size - 1)
                                              : Mul(Sub(Mul(shifted, size), 1), 0.5);
  const std::string mode = ctx.string("mode");
  if (mode == "nearest") return {onnx::Round(bring_inside(ctx, source, size)), none};
  const bool cubic = mode == "cubic";
  if (!cubic) source = bring_inside(ctx, source, size);
  const Value places =
      Add(Floor(source), Value(cubic ? iota(-1, 3) : iota(0, 2)).to(source.dtype()));
  return {cubic ? bring_inside(ctx, places, size) : places,
          interpolation_weight(Sub(places, source), cubic, -0.75)};
}

/// Combines every tap of `a` with every tap of `b`.
Value pair_up(Op combine, Value a, Value b) {
  return flatten_to_end(combine(column(a), unsqueeze(b, {2})), {2, 3});
}

}  // namespace

OPWEAVE_TRANSLATION(grid_sample_in_2d) {
  require(ctx.tensor("X").rank() == 4, "this opset samples only images");
  const std::string mode = ctx.string("mode");
  return Node(ctx).set("mode", mode == "nearest" ? mode : "bi" + mode).emit_exact();
}

OPWEAVE_TRANSLATION(grid_sample_by_gathering) {
  const DType dtype = ctx.tensor("X").dtype();
  Value x = ctx.tensor("X").to(accumulator(dtype));
  const Shape shape = x.shape();
  const int64_t dims = x.rank() - 2;
  Shape result = ctx.tensor("grid").shape();
  const Value grid =
      reshape(ctx.tensor("grid").to(x.dtype()), {shape[0], product(result, 1, dims + 1), dims});
  // With a border of zeros, whatever lies outside can be clamped into it.
  const int64_t border = ctx.string("padding_mode") == "zeros" ? 1 : 0;
  Ints pads(2 * x.rank(), border);
  pads[0] = pads[1] = pads[x.rank()] = pads[x.rank() + 1] = 0;
  if (border > 0) x = onnx::Pad(x, pads);
  Value rows = column(positions(shape[0]), 2);
  Value weights;
  for (const int64_t i : iota(0, dims)) {
    const Taps taps = taps_of(ctx, slice(grid, 2, dims - i - 1, dims - i), shape[i + 2]);
    const Size padded = shape[i + 2] + 2 * border;
    rows = pair_up(Add, Mul(rows, padded), clamped_indices(Add(taps.places, border), padded - 1));
    weights = weights.is_none() ? taps.weights : pair_up(Mul, weights, taps.weights);
  }
  const Value table = reshape(move_axis(x, 1, -1), {shape[0] * product(x.shape(), 2), shape[1]});
  Value samples = gather(table, rows, 0);
  if (!weights.is_none()) samples = sum(Mul(samples, column(weights)), {2});
  result.back() = shape[1];
  return move_axis(reshape(samples, result), -1, 1).to(dtype);
}

OPWEAVE_TRANSLATION(affine_grid_from_positions) {
  const DType dtype = ctx.tensor("theta").dtype();
  const Value theta = ctx.tensor("theta").to(accumulator(dtype));
  const Shape shape = sizes_in(ctx.tensor("size"));
  const auto dims = static_cast<int64_t>(shape.size()) - 2;
  const auto factor = [&](int64_t i) {
    return unsqueeze(gather(theta, Value(i).to(DType::int64), 2), iota(1, dims + 1));
  };
  Value grid = factor(dims);
  for (const int64_t i : iota(0, dims)) {
    const Size size = shape[i + 2];
    const Value centred = Sub(Mul(positions(size, theta.dtype()), 2), size - 1);
    const Value steps = Div(centred, ctx.boolean("align_corners") ? max(size - 1, 1) : size);
    grid = Add(grid, Mul(column(steps, dims - i), factor(dims - i - 1)));
  }
  return grid.to(dtype);
}

// Version 10 also widens every box to one pixel, so shifting the boxes would not give half_pixel.
OPWEAVE_TRANSLATION(roi_align_unshifted) {
  return Node(ctx).drop("coordinate_transformation_mode", "output_half_pixel").emit_exact();
}

}  // namespace opweave::compat
