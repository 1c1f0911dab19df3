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

/// For a count of groups that only the run tells, which Conv's attribute cannot hold.
Value convolve_by_products(Value x, Value weight, Size groups, const Ints& strides,
                           const Ints& pads, const Ints& dilations) {
  const int64_t axes = weight.rank() - 2;
  Ints padding;
  for (int64_t i = axes - 1; i >= 0; --i) padding = joined(padding, {pads[i], pads[axes + i]});
  x = aten::constant_pad_nd(x, padding);
  for (int64_t i = 0; i < axes; ++i) {
    x = aten::unfold(x, i + 2, (weight.size(i + 2) - 1) * dilations[i] + 1, strides[i]);
    x = aten::slice(x, -1, none, none, dilations[i]);
  }
  // From [batch, channel, position..., tap...] to [batch, channel, tap..., position...].
  x = aten::permute(x, joined(joined(Ints{0, 1}, iota(axes + 2, 2 * axes + 2)), iota(2, axes + 2)));
  const Shape positions = last_sizes(x, axes);
  const Size taps = product(last_sizes(weight, axes + 1));
  const Value y = aten::matmul(reshaped(weight, {groups, weight.size(0) / groups, taps}),
                               reshaped(x, {x.size(0), groups, taps, product(positions)}));
  return reshaped(y, joined({x.size(0), weight.size(0)}, positions));
}

/// A plain convolution, with the mirrored kernel, of the input with zeros between its elements.
Value convolve_transposed_by_products(Value x, Value weight, Size groups, const Ints& strides,
                                      Ints pads, const Ints& dilations, const Ints& extra) {
  const int64_t axes = weight.rank() - 2;
  const Shape kernel = last_sizes(weight, axes);
  for (int64_t i = 0; i < axes; ++i) {
    Shape spread = x.shape();
    spread[i + 2] = spread[i + 2] * strides[i];
    const Ints zeros = joined(Ints(2 * (axes - i - 1), 0), {0, strides[i] - 1});
    x = reshaped(aten::constant_pad_nd(aten::unsqueeze(x, i + 3), zeros), spread);
    require(kernel[i].is_static(), "with dynamic groups, the kernel's size must be static");
    const int64_t reach = (kernel[i].lowest() - 1) * dilations[i];
    pads[i] = reach - pads[i];
    pads[axes + i] = reach - pads[axes + i] + extra[i] - (strides[i] - 1);
  }
  const Size inputs = weight.size(0) / groups;
  const Size outputs = weight.size(1);
  weight = aten::transpose(reshaped(weight, joined({groups, inputs, outputs}, kernel)), 1, 2);
  weight = reshaped(weight, joined({groups * outputs, inputs}, kernel));
  return convolve_by_products(x, aten::flip(weight, iota(2, axes + 2)), groups, Ints(axes, 1), pads,
                              dilations);
}

Value convolve(const Context& ctx, Value input, Value weight, Value bias) {
  const int64_t axes = weight.rank() - 2;
  const Batch batch(input, axes);
  const Shape kernel = last_sizes(weight, axes);
  const Ints dilations = per_axis(ctx, "dilation", axes, 1);
  const Ints strides = per_axis(ctx, "stride", axes, 1);
  const Ints pads = convolution_pads(ctx, input, kernel, dilations);
  const bool transposed =
      ctx.has("transposed") ? ctx.boolean("transposed") : ctx.has("output_padding");
  const Size groups = ctx.has("groups") ? ctx.size("groups") : Size(1);
  if (!groups.is_static()) {
    const Value x = batch.add(input);
    const Value y =
        transposed ? convolve_transposed_by_products(x, weight, groups, strides, pads, dilations,
                                                     per_axis(ctx, "output_padding", axes, 0))
                   : convolve_by_products(x, weight, groups, strides, pads, dilations);
    return batch.remove(bias.is_none() ? y : y + with_trailing_axes(bias, axes));
  }
  std::vector<Arg> arguments{batch.add(input), weight};
  if (!bias.is_none()) arguments.emplace_back(bias);
  arguments.push_back("dilations"_a = dilations);
  arguments.push_back("group"_a = groups.lowest());
  arguments.push_back("pads"_a = pads);
  arguments.push_back("strides"_a = strides);
  if (product(kernel).is_static()) arguments.push_back("kernel_shape"_a = kernel);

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

// The gradient of the input is the opposite convolution, cut or padded to the input's size.
OPWEAVE_TRANSLATION(convolution_backward) {
  const Value wanted = ctx.argument("output_mask");
  require(!wanted[1].to_bool() && !wanted[2].to_bool(), "only the input's gradient is taken");
  const Value x = ctx.tensor("input");
  const int64_t axes = x.rank() - 2;
  const bool transposed = ctx.boolean("transposed");
  const Ints padding = per_axis(ctx, "padding", axes, 0);
  const Ints zeros(axes, 0);
  const Value whole =
      aten::convolution(ctx.tensor("grad_output"), ctx.tensor("weight"), none,
                        per_axis(ctx, "stride", axes, 1), transposed ? padding : zeros,
                        per_axis(ctx, "dilation", axes, 1), !transposed, zeros, ctx.size("groups"));
  Shape edges;
  for (int64_t i = axes - 1; i >= 0; --i) {
    const int64_t cut = transposed ? 0 : padding[i];
    edges = joined(edges, {Size(-cut), x.size(i + 2) + cut - whole.size(i + 2)});
  }
  return {aten::constant_pad_nd(whole, edges).with_shape(x.shape()), none, none};
}
