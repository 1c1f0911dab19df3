// Cutting an image into patches, and adding patches up to an image.
#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

OPWEAVE_TRANSLATION(im2col) {
  const Ints kernel = per_axis(ctx, "kernel_size", 2, 1);
  const Ints dilation = per_axis(ctx, "dilation", 2, 1);
  const Ints padding = per_axis(ctx, "padding", 2, 0);
  const Ints stride = per_axis(ctx, "stride", 2, 1);
  const Value x =
      aten::constant_pad_nd(ctx.tensor("self"), {padding[1], padding[1], padding[0], padding[0]});
  const auto taps = [&](int64_t i) {
    const Size windows = (x.size(i - 2) - dilation[i] * (kernel[i] - 1) - 1) / stride[i] + 1;
    return position_table(kernel[i], dilation[i], windows, stride[i]);
  };
  // The number of each pixel to read: [kernel rows, kernel columns, window rows, window columns].
  const Value numbers =
      onnx::Unsqueeze(taps(0) * x.size(-1), Ints{1, 3}) + onnx::Unsqueeze(taps(1), Ints{0, 2});
  const Size area = kernel[0] * kernel[1];
  const Size windows = product(last_sizes(numbers, 2));
  const Value patches = onnx::Gather(flatten_last(x, 2), reshaped(numbers, {area * windows}),
                                     "axis"_a = x.rank() - 2);
  return reshaped(patches, joined(first_sizes(x, x.rank() - 3), {x.size(-3) * area, windows}));
}

OPWEAVE_TRANSLATION(col2im) {
  const Batch batch(ctx.tensor("self"), 1);
  const Value x = batch.add(ctx.tensor("self"));
  const Shape image = ctx.sizes("output_size");
  const Ints kernel = per_axis(ctx, "kernel_size", 2, 1);
  const Ints padding = per_axis(ctx, "padding", 2, 0);
  const Value summed = onnx::Col2Im(x.dtype() == DType::boolean ? x.to(DType::float32) : x, image,
                                    kernel, "dilations"_a = per_axis(ctx, "dilation", 2, 1),
                                    "pads"_a = joined(padding, padding),
                                    "strides"_a = per_axis(ctx, "stride", 2, 1));
  const Shape shape = joined({x.size(0), x.size(1) / (kernel[0] * kernel[1])}, image);
  return batch.remove(summed.with_shape(shape).to(x.dtype()));
}
