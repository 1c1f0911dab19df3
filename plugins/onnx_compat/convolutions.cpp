// Convolutions as matrix products, for the dtypes that have no kernel.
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

}  // namespace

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
