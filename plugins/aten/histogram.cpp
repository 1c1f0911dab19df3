// Counting values by bins.
#include "numeric.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// The sum of the weights in each of `count` bins. The bin numbered `count` is thrown away.
Value tally(Value bins, Value weights, Size count, DType dtype) {
  const Value amounts =
      weights.is_none() ? filled(bins.shape(), 1, DType::int64) : aten::flatten(weights).to(dtype);
  const Value sums = aten::scatter_add(filled({count + 1}, 0, amounts.dtype()), 0, bins, amounts);
  return aten::slice(sums, 0, 0, count).to(dtype);
}

struct Range {
  Value low;
  Value high;

  /// A range of no width grows by `margin` on each side.
  Range opened(double margin) const {
    const Value growth = choose(low == high, margin, 0, low);
    return {low - growth, high + growth};
  }
};

/// From the least value to the greatest, or from 0 to `end_if_empty`.
Range range_of(Value x, double end_if_empty) {
  const Range fallback{Value(0).to(x.dtype()), Value(end_if_empty).to(x.dtype())};
  if (known_empty(x)) return fallback;
  const Value empty = (Value(x.numel()) == 0).to(DType::boolean);
  return {aten::where(empty, fallback.low, aten::amin(x)),
          aten::where(empty, fallback.high, aten::amax(x))};
}

/// The edges along one coordinate: as given, or evenly spaced for a number of bins.
Value edges_of(const Context& ctx, Value bins, Value x, int64_t coordinate) {
  if (bins.is_tensor()) return bins;
  Range range = range_of(x, 1);
  if (ctx.has("range")) {
    const Value ends = ctx.argument("range");
    range = {ends[2 * coordinate].to(x.dtype()), ends[2 * coordinate + 1].to(x.dtype())};
  }
  range = range.opened(0.5);
  // As linspace does it: each half counts its steps from its own end.
  const Size count = bins.to_size();
  const Value numbers = positions(count + 1);
  const Value step = (range.high - range.low) / count;
  return aten::where(numbers < (count + 1) / 2, range.low + step * numbers,
                     range.high - step * (count - numbers));
}

/// The histogram of points whose coordinates are the last axis, and its edges.
std::pair<Value, ValueList> histogram(const Context& ctx, Value points) {
  const int64_t dimensions = points.size(-1).require_static("the number of coordinates");
  const Value bins = ctx.argument("bins");
  ValueList all_edges;
  Shape shape;
  Value cells = 0;
  Value inside = true;
  Value volumes = 1;
  for (int64_t i = 0; i < dimensions; ++i) {
    const Value x = aten::flatten(aten::select(points, -1, i));
    const Value edges = edges_of(ctx, bins.is_list() ? bins[i] : bins, x, i);
    const Size count = edges.size(0) - 1;
    // The last bin holds its right edge.
    cells = cells * count + aten::clamp_max(aten::bucketize(x, edges, "right"_a = true), count) - 1;
    inside = (x >= aten::select(edges, 0, 0)) & (x <= aten::select(edges, 0, -1)) & inside;
    volumes = volumes * along(aten::diff(edges), i, dimensions);
    all_edges.push_back(edges);
    shape.push_back(count);
  }
  const Size total = product(shape);
  const Value counts = aten::reshape(
      tally(aten::where(inside, cells, total), ctx.optional("weight"), total, points.dtype()),
      shape);
  return {ctx.boolean("density") ? counts / aten::sum(counts) / volumes : counts, all_edges};
}

}  // namespace

OPWEAVE_TRANSLATION(bincount) {
  const Value x = ctx.tensor("self").to(DType::int64);
  if (known_empty(x)) return filled({ctx.size("minlength")}, 0, DType::int64);
  const Value weights = ctx.optional("weights");
  DType dtype = DType::int64;
  if (!weights.is_none())
    dtype = weights.dtype() == DType::float32 ? DType::float32 : DType::float64;
  const Size needed = aten::amax(aten::constant_pad_nd(x + 1, {0, 1})).item().to_size();
  return tally(x, weights, max(needed, ctx.size("minlength")), dtype);
}

OPWEAVE_TRANSLATION(histc) {
  const DType dtype = ctx.tensor("self").dtype();
  const Value x = aten::flatten(ctx.tensor("self")).to(floating(dtype));
  const Size count = ctx.size("bins");
  Range range{ctx.scalar("min").to(x.dtype()), ctx.scalar("max").to(x.dtype())};
  if (ctx.floating("min") == ctx.floating("max")) range = range_of(x, 0).opened(1);
  // Each step is rounded to the dtype, as in PyTorch, since that decides the bin near an edge.
  const Value offset = rounded_to(dtype, widen(x) - widen(range.low));
  const Value width = rounded_to(dtype, widen(range.high) - widen(range.low));
  const Value place = rounded_to(dtype, rounded_to(dtype, offset * count) / width);
  const Value inside = (x >= range.low) & (x <= range.high);
  const Value bins = aten::clamp_max(aten::where(inside, place, 0).to(DType::int64), count - 1);
  return tally(aten::where(inside, bins, count), none, count, dtype);
}

OPWEAVE_TRANSLATION(histogram) {
  const auto [counts, edges] = histogram(ctx, aten::unsqueeze(ctx.tensor("self"), -1));
  return {counts, edges[0]};
}

OPWEAVE_TRANSLATION(histogramdd) {
  const auto [counts, edges] = histogram(ctx, ctx.tensor("self"));
  return {counts, edges};
}
