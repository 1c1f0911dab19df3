// Convolutions as matrix products or smaller convolutions, for the dtypes and sizes that have no
// kernel.
#include <algorithm>

#include "node.hpp"
#include "windows.hpp"

namespace opweave::compat {
namespace {

Shape spatial_sizes(Value x) {
  const Shape shape = x.shape();
  return {shape.begin() + 2, shape.end()};
}

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Value with_bias(const Context& ctx, Value y) {
  return ctx.has("B") ? Add(y, column(ctx.tensor("B"), y.rank() - 2)) : y;
}

/// The sum of convolutions with parts of the kernel, of at most `taps` along each axis from `axis`
/// on. The padding is part of `x` already.
Value sum_of_parts(const Context& ctx, Value x, Value weight, Axis axis, int64_t taps) {
  if (axis == x.rank()) {
    return Node(ctx)
        .set("X", x)
        .set("W", weight)
        .set("B", none)
        .set("kernel_shape", none)
        .set("pads", none)
        .emit();
  }
  const Window window = windows_of(ctx, Value(spatial_sizes(weight)).to_ints())[axis - 2];
  Value total;
  for (int64_t begin = 0; begin < window.kernel; begin += taps) {
    const int64_t end = std::min(begin + taps, window.kernel);
    const Value seen = slice(x, axis, begin * window.dilation,
                             x.size(axis) - (window.kernel - end) * window.dilation);
    const Value part = sum_of_parts(ctx, seen, slice(weight, axis, begin, end), axis + 1, taps);
    total = total.is_none() ? part : Add(total, part);
  }
  return total;
}

}  // namespace

// Windows that tile the image become its channels, as in a vision transformer's first layer.
OPWEAVE_TRANSLATION(conv_of_patches) {
  const Value x = ctx.tensor("X");
  const Value weight = ctx.tensor("W");
  const Windows windows = windows_of(ctx, Value(spatial_sizes(weight)).to_ints());
  require(!product(weight.shape(), 2).is(1), "the kernel is as small as it gets");
  Shape split{x.size(0), x.size(1)};
  Shape joined_sizes{x.size(0), x.size(1) * product(weight.shape(), 2)};
  Ints order{0, 1};
  for (const Window& window : windows) {
    const Size size = x.size(std::ssize(joined_sizes));
    require(window.stride == window.kernel && window.dilation == 1 && window.before == 0 &&
                window.after == 0 && (size % window.kernel).is(0),
            "the windows do not tile the image");
    split.insert(split.end(), {size / window.kernel, window.kernel});
    joined_sizes.push_back(size / window.kernel);
    order.push_back(std::ssize(split) - 1);
  }
  for (Axis axis = 2; axis < std::ssize(split); axis += 2) order.push_back(axis);
  Shape filters(weight.rank(), 1);
  filters[0] = weight.size(0);
  filters[1] = product(weight.shape(), 1);
  return onnx::Conv(reshape(transpose(reshape(x, split), order), joined_sizes),
                    reshape(weight, filters), ctx.optional("B"), "group"_a = ctx.integer("group"));
}

// It is not told the target's limit, so it tries the fewest parts first.
OPWEAVE_TRANSLATION(conv_in_parts) {
  constexpr int64_t most_parts = 8;
  Value x = ctx.tensor("X");
  const Value weight = ctx.tensor("W");
  const Ints kernel = Value(spatial_sizes(weight)).to_ints();
  Axis axis = 2;
  for (const Window& window : windows_of(ctx, kernel))
    x = pad(x, axis++, window.before, window.after);
  const int64_t longest = std::ranges::max(kernel);
  for (int64_t parts = 2; parts <= std::min(longest, most_parts); ++parts) {
    const int64_t taps = (longest + parts - 1) / parts;
    if (const auto y = attempt([&] { return sum_of_parts(ctx, x, weight, 2, taps); }))
      return with_bias(ctx, *y);
  }
  decline("a smaller kernel does not fit either");
}

OPWEAVE_TRANSLATION(conv_as_product) {
  const Value x = ctx.tensor("X");
  const Value weight = ctx.tensor("W");
  const int64_t groups = ctx.integer("group");
  const Value patches = unfold(x, windows_of(ctx, Value(spatial_sizes(weight)).to_ints()), 0);
  Shape counts = spatial_sizes(patches);
  counts.pop_back();
  const Size depth = product(weight.shape(), 1);
  const Value columns =
      reshape(move_axis(patches, -1, 2), {x.size(0), groups, depth, product(counts)});
  const Value y = MatMul(reshape(weight, {groups, weight.size(0) / groups, depth}), columns);
  return with_bias(ctx, reshape(y, joined({x.size(0), weight.size(0)}, counts)));
}

OPWEAVE_TRANSLATION(conv_transpose_as_product) {
  require(!ctx.has("output_shape"), "the padding must be explicit");
  const Value x = ctx.tensor("X");
  const Value weight = ctx.tensor("W");
  const int64_t groups = ctx.integer("group");
  const Shape kernel = spatial_sizes(weight);
  const Shape counts = spatial_sizes(x);
  const Windows windows = windows_of(ctx, Value(kernel).to_ints());
  Shape sizes;
  for (size_t i = 0; i < windows.size(); ++i) {
    const Window& window = windows[i];
    const int64_t extra = ctx.has("output_padding") ? ctx.integers("output_padding")[i] : 0;
    sizes.push_back((counts[i] - 1) * window.stride + window.span() + extra - window.before -
                    window.after);
  }
  const Size depth = weight.size(0) / groups;
  const Value filters = reshape(weight, {groups, depth, product(weight.shape(), 1)});
  const Value columns =
      MatMul(move_axis(filters, 1, 2), reshape(x, {x.size(0), groups, depth, product(counts)}));
  const Shape shape = joined(joined({x.size(0), weight.size(1) * groups}, kernel), counts);
  return with_bias(ctx, fold(reshape(columns, shape), windows, sizes));
}

OPWEAVE_TRANSLATION(col2im_by_gathering) {
  const Value x = ctx.tensor("input");
  const Shape sizes = sizes_in(ctx.tensor("image_shape"));
  const Shape kernel = sizes_in(ctx.tensor("block_shape"));
  const Windows windows = windows_of(ctx, Value(kernel).to_ints());
  Shape shape = joined({x.size(0), x.size(1) / product(kernel)}, kernel);
  for (size_t i = 0; i < sizes.size(); ++i) shape.push_back(windows[i].count(sizes[i]));
  return fold(reshape(x, shape), windows, sizes);
}

}  // namespace opweave::compat
