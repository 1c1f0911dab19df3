// Sampling an image at given points, and the points of an affine map.
#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

OPWEAVE_TRANSLATION(grid_sampler) {
  const ValueList modes{"linear", "nearest", "cubic"};
  const ValueList paddings{"zeros", "border", "reflection"};
  const Value x = ctx.tensor("input");
  const Value grid = ctx.tensor("grid");
  require(!is_half(x.dtype()),
          "in 16 bits, PyTorch's CPU and GPU kernels read different pixels; sample in float32");
  Shape shape = joined(first_sizes(x, 2), last_sizes(grid, grid.rank() - 1));
  shape.pop_back();
  return onnx::GridSample(x, grid, "align_corners"_a = ctx.integer("align_corners"),
                          "mode"_a = modes.at(ctx.integer("interpolation_mode")),
                          "padding_mode"_a = paddings.at(ctx.integer("padding_mode")))
      .with_shape(shape);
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
