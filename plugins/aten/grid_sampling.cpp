// Sampling an image at given points, and the points of an affine map.
#include "numeric.hpp"
#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

namespace {

/// `pixels` folded into the span from `edge` to `edge + span`.
Value reflected(Value pixels, double edge, Value span) {
  const Value within = aten::remainder(pixels - edge, span * 2);
  return span - aten::abs(within - span) + edge;
}

/// The CPU kernels round each step from a 16-bit grid to pixels, which moves the points by more
/// than a result may differ. This is a float32 grid of the points that they read.
Value as_the_kernel_rounds(const Context& ctx, Value x, Value grid) {
  const auto rounded = [&](Value exact) { return numeric::rounded_to(x.dtype(), exact); };
  const bool aligned = ctx.boolean("align_corners");
  const double edge = aligned ? 0 : -0.5;
  Shape spans;
  for (int64_t axis = x.rank() - 1; axis >= 2; --axis) {
    spans.push_back(aligned ? max(x.size(axis) - 1, 1) : x.size(axis));
  }
  const Value span = Value(spans).to(DType::float32);
  Value pixels = rounded(rounded(rounded(numeric::widen(grid) + 1) * (rounded(span) / 2)) + edge);
  // Ties are common here, and would not survive the way back to a grid.
  if (ctx.integer("interpolation_mode") == 1) {
    pixels = aten::round(ctx.integer("padding_mode") == 2 ? reflected(pixels, edge, span) : pixels);
  }
  return (pixels - edge) / (span / 2) - 1;
}

/// Runtimes turn coordinates into ints, which overflows for points far away, as a projection gives
/// them. All beyond this bound read the same pixels. NaN lies before an image, but past a
/// volume, as PyTorch's kernels have it.
Value within_reach(Value grid) {
  constexpr double bound = 8;
  if (grid.rank() > 4) return onnx::Where(grid < bound, onnx::Max(grid, -bound), bound);
  return onnx::Where(grid > -bound, onnx::Min(grid, bound), -bound);
}

/// Whether PyTorch multiplies by the weights of a point that is NaN or infinite.
bool spreads_lost_points(const Context& ctx) {
  const int64_t mode = ctx.integer("interpolation_mode");
  const bool is_image = ctx.tensor("input").rank() == 4;
  return mode == 2 || (is_image && mode == 0 && ctx.integer("padding_mode") == 0);
}

}  // namespace

OPWEAVE_TRANSLATION(grid_sampler) {
  const ValueList modes{"linear", "nearest", "cubic"};
  const ValueList paddings{"zeros", "border", "reflection"};
  const Value x = ctx.tensor("input");
  Value grid = ctx.tensor("grid");
  if (is_half(x.dtype())) grid = as_the_kernel_rounds(ctx, x, grid);
  Shape shape = joined(first_sizes(x, 2), last_sizes(grid, grid.rank() - 1));
  shape.pop_back();
  const bool is_bounded = !assumes_finite() && ctx.integer("padding_mode") != 2;
  Value samples = onnx::GridSample(numeric::widen(x), is_bounded ? within_reach(grid) : grid,
                                   "align_corners"_a = ctx.integer("align_corners"),
                                   "mode"_a = modes.at(ctx.integer("interpolation_mode")),
                                   "padding_mode"_a = paddings.at(ctx.integer("padding_mode")))
                      .with_shape(shape);
  if (!assumes_finite() && spreads_lost_points(ctx))
    samples = samples + aten::unsqueeze(aten::sum(grid * 0, Ints{-1}), 1);
  return samples.to(x.dtype());
}

// ONNX's AffineGrid puts the one point of an aligned axis of size 1 at -1; PyTorch puts it at 0.
OPWEAVE_TRANSLATION(affine_grid) {
  const Value theta = ctx.tensor("theta");
  const Shape size = ctx.sizes("size");
  const Shape image(size.begin() + 2, size.end());
  const int64_t axes = std::ssize(image);
  ValueList coordinates;
  for (int64_t i = axes - 1; i >= 0; --i) {
    const Size span = ctx.boolean("align_corners") ? max(image[i] - 1, 1) : image[i];
    const Value line = aten::arange(1 - image[i], image[i], 2).to(theta.dtype()) / span;
    coordinates.push_back(aten::expand(with_trailing_axes(line, axes - i - 1), image));
  }
  coordinates.push_back(aten::new_ones(theta, image));
  const Value points = reshaped(aten::stack(coordinates, -1), {product(image), axes + 1});
  return reshaped(onnx::MatMul(points, aten::transpose(theta, 1, 2)),
                  joined(joined({theta.size(0)}, image), {axes}));
}
