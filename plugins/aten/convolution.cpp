// Convolutions, plain and transposed.
#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

namespace {

/// Returns the padding before each axis, then after each. What the node cannot hold goes onto `x`.
Ints convolution_pads(const Context& ctx, Value& x, const Shape& kernel, const Ints& dilations) {
  const int64_t axes = std::ssize(kernel);
  if (ctx.argument("padding").kind() != Kind::string) {
    const Ints padding = per_axis(ctx, "padding", axes, 0);
    return joined(padding, padding);
  }
  Ints pads(2 * axes, 0);
  if (ctx.string("padding") == "valid") return pads;
  // ONNX Runtime's SAME_UPPER takes no dilation.
  for (int64_t i = 0; i < axes; ++i) {
    const Size total = (kernel[i] - 1) * dilations[i];
    const Size before = total / 2;
    if (total.is_static()) {
      pads[i] = before.lowest();
      pads[axes + i] = (total - before).lowest();
    } else {
      x = aten::constant_pad_nd(x, joined(Shape(2 * (axes - i - 1), 0), {before, total - before}));
    }
  }
  return pads;
}

Value convolve(const Context& ctx, Value input, Value weight, Value bias) {
  const int64_t axes = weight.rank() - 2;
  const Batch batch(input, axes);
  const Shape kernel = last_sizes(weight, axes);
  const Ints dilations = per_axis(ctx, "dilation", axes, 1);
  const Ints strides = per_axis(ctx, "stride", axes, 1);
  const Ints pads = convolution_pads(ctx, input, kernel, dilations);
  std::vector<Arg> arguments{batch.add(input), weight};
  if (!bias.is_none()) arguments.emplace_back(bias);
  arguments.push_back("dilations"_a = dilations);
  arguments.push_back("group"_a = ctx.has("groups") ? ctx.integer("groups") : 1);
  arguments.push_back("pads"_a = pads);
  arguments.push_back("strides"_a = strides);
  if (product(kernel).is_static()) arguments.push_back("kernel_shape"_a = kernel);

  const bool transposed =
      ctx.has("transposed") ? ctx.boolean("transposed") : ctx.has("output_padding");
  if (!transposed) return batch.remove(onnx::Conv.apply(arguments));
  // ONNX Runtime misreads output padding of a stride or more; zeros after the input give the same.
  Ints extra = per_axis(ctx, "output_padding", axes, 0);
  Ints zeros;
  for (int64_t i = axes - 1; i >= 0; --i) {
    zeros = joined(zeros, {0, extra[i] / strides[i]});
    extra[i] %= strides[i];
  }
  arguments[0] = aten::constant_pad_nd(arguments[0].value, zeros);
  if (extra != Ints(axes, 0)) arguments.push_back("output_padding"_a = extra);
  return batch.remove(onnx::ConvTranspose.apply(arguments));
}

}  // namespace

OPWEAVE_TRANSLATION(convolution) {
  const Value x = ctx.argument(size_t{0});
  const Value weight = ctx.tensor("weight");
  const Value bias = ctx.optional("bias");
  if (!is_complex(x.dtype())) return convolve(ctx, x, weight, bias);
  const Value real = convolve(ctx, x.real(), weight.real(), bias.real());
  const Value imag = convolve(ctx, x.real(), weight.imag(), bias.is_none() ? none : bias.imag());
  return make_complex(real - convolve(ctx, x.imag(), weight.imag(), none),
                      imag + convolve(ctx, x.imag(), weight.real(), none));
}
