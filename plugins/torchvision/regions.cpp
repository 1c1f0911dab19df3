// Choosing boxes, and pooling the features inside them. A second result serves only the backward
// pass, and is left out.
#include <cfloat>
#include <cmath>
#include <opweave/plugin.hpp>

using namespace opweave;

namespace {

/// Each region is an image's number, then x1, y1, x2 and y2.
Value image_numbers(Value regions) { return aten::select(regions, 1, 0).to(DType::int64); }

Shape pooled_shape(const Context& ctx, Size channels) {
  return {ctx.tensor("rois").size(0), channels, ctx.size("pooled_height"),
          ctx.size("pooled_width")};
}

Value align_regions(const Context& ctx, Value x, bool aligned) {
  const Value regions = ctx.tensor("rois");
  const Value corners = aten::narrow(regions, 1, 1, 4);
  const Value scale = ctx.scalar("spatial_scale");
  return onnx::RoiAlign(
             x, scale.is_constant() ? corners : corners * scale, image_numbers(regions),
             "coordinate_transformation_mode"_a = aligned ? "half_pixel" : "output_half_pixel",
             "output_height"_a = ctx.integer("pooled_height"),
             "output_width"_a = ctx.integer("pooled_width"),
             "sampling_ratio"_a = std::max<int64_t>(ctx.integer("sampling_ratio"), 0),
             "spatial_scale"_a = scale.is_constant() ? ctx.floating("spatial_scale") : 1.0)
      .with_shape(pooled_shape(ctx, x.size(1)));
}

/// One coordinate of every region, in pixels of the feature map: [regions, 1, 1].
Value coordinate(const Context& ctx, int64_t column) {
  const Value given = aten::narrow(ctx.tensor("rois"), 1, column, 1);
  return aten::unsqueeze(given * ctx.scalar("spatial_scale"), 2);
}

/// [regions, bins, pixels]: each pixel's share in each bin along one axis.
Value bin_shares(const Context& ctx, int64_t column, Size bins, Size pixels) {
  const auto rounded = [](Value x) { return aten::sign(x) * aten::floor(aten::abs(x) + 0.5); };
  const Value start = rounded(coordinate(ctx, column));
  const Value length = aten::clamp_min(rounded(coordinate(ctx, column + 2)) - start, 1) / bins;
  const Value bin = aten::unsqueeze(aten::arange(bins), 1);
  const Value pixel = aten::arange(pixels);
  // The CPU kernel never reads the last row or column.
  const Value end = aten::clamp_max(aten::ceil((bin + 1) * length) + start, pixels - 1);
  const Value inside =
      ((pixel >= aten::floor(bin * length) + start) & (pixel < end)).to(start.dtype());
  return inside / aten::clamp_min(aten::sum(inside, Ints{2}, true), 1);
}

/// Aligned regions, where a sample outside the image counts as zero. RoiAlign multiplies the first
/// pixel by zero for such a sample, which is the same only if that pixel is finite.
Value align_with_zeros_outside(const Context& ctx) {
  const Value x = ctx.tensor("input");
  if (ctx.assumes_finite()) return align_regions(ctx, x, true);
  const Value first = aten::unsqueeze(aten::arange(x.size(2)), 1) + aten::arange(x.size(3)) == 0;
  const Value corner = aten::narrow(aten::narrow(x, 2, 0, 1), 3, 0, 1);
  const Value spoilt = ~aten::isfinite(corner);
  const Value marks = aten::expand(first.to(x.dtype()), {x.size(0), 1, x.size(2), x.size(3)});
  const Value left_out =
      aten::index_select(aten::where(spoilt, corner, 0), 0, image_numbers(ctx.tensor("rois")));
  return align_regions(ctx, aten::masked_fill(x, first & spoilt, 0), true) +
         aten::where(align_regions(ctx, marks, true) > 0, left_out, 0);
}

/// The mean of each bin in its own channel. Every pixel is multiplied, if only by zero.
Value bin_means(const Context& ctx, Value x) {
  const Size rows = ctx.size("pooled_height");
  const Size columns = ctx.size("pooled_width");
  // Rows are averaged for every image at once, so that no image is copied for each region.
  const Value by_bin = aten::unflatten(x, 1, {x.size(1) / (rows * columns), rows, columns});
  const Value in_image =
      (aten::unsqueeze(image_numbers(ctx.tensor("rois")), 1) == aten::arange(x.size(0)));
  const Value row_shares = aten::unsqueeze(bin_shares(ctx, 2, rows, x.size(2)), 1) *
                           onnx::Unsqueeze(in_image, Ints{2, 3});
  const Value strips = aten::einsum("knih,ncijhw->kcijw", {row_shares, by_bin});
  const Value column_shares = onnx::Unsqueeze(bin_shares(ctx, 1, columns, x.size(3)), Ints{1, 2});
  return aten::sum(strips * column_shares, Ints{4});
}

}  // namespace

OPWEAVE_TRANSLATION(nms) {
  const Value boxes = ctx.tensor("dets");
  require(boxes.dtype() == DType::float32, "NonMaxSuppression takes only float32 boxes");
  const double threshold = std::min(ctx.floating("iou_threshold"), 1.0);
  require(threshold >= 0, "'iou_threshold' must not be negative");
  // Rounded down, it splits float32 overlaps exactly as the double does.
  auto limit = static_cast<float>(threshold);
  if (limit > threshold) limit = std::nextafter(limit, 0.0F);
  // ONNX turns an inverted box round; in torchvision it overlaps nothing.
  const Value corners = aten::maximum(boxes, onnx::Gather(boxes, Ints{0, 1, 0, 1}, "axis"_a = 1));
  Value scores = ctx.tensor("scores");
  if (!ctx.assumes_finite()) {
    // NaN goes first, for which ONNX has no rule, so the scores give way to their ranks.
    const Value order =
        aten::argsort(scores, "stable"_a = true, "dim"_a = 0, "descending"_a = true);
    const Value ranks = -aten::arange(scores.size(0)).to(DType::float32);
    scores = aten::scatter(ranks, 0, order, ranks);
  }
  const Value kept =
      onnx::NonMaxSuppression(aten::unsqueeze(corners, 0), onnx::Unsqueeze(scores, Ints{0, 1}),
                              Shape{boxes.size(0)}, Value(std::vector{limit}).to(DType::float32));
  return aten::select(kept.with_type(DType::int64, ValueList{none, 3}), 1, 2);
}

OPWEAVE_TRANSLATION(roi_align) {
  return align_regions(ctx, ctx.tensor("input"), ctx.boolean("aligned"));
}

// Each bin has channels of its own.
OPWEAVE_TRANSLATION(ps_roi_align) {
  const Size bins = ctx.size("pooled_height") * ctx.size("pooled_width");
  const Shape shape = pooled_shape(ctx, ctx.tensor("input").size(1) / bins);
  const Value pairs =
      aten::reshape(align_with_zeros_outside(ctx), {shape[0], shape[1], bins * bins});
  const Value pooled = aten::reshape(aten::slice(pairs, 2, 0, none, bins + 1), shape);
  if (ctx.integer("sampling_ratio") > 0) return {pooled, none};
  // A region without extent gets no samples, and their mean is NaN.
  const auto unsampled = [&](int64_t column, Size count) {
    return aten::ceil((coordinate(ctx, column + 2) - coordinate(ctx, column)) / count) == 0;
  };
  const Value empty = aten::unsqueeze(unsampled(1, shape[3]) | unsampled(2, shape[2]), 3);
  return {aten::masked_fill(pooled, empty, NAN), none};
}

OPWEAVE_TRANSLATION(roi_pool) {
  Value x = ctx.tensor("input");
  // torchvision starts from the lowest float32, which neither NaN nor -inf beats.
  if (!ctx.assumes_finite()) x = aten::where(x > -FLT_MAX, x, -FLT_MAX);
  const Value pooled = onnx::MaxRoiPool(
      x, ctx.tensor("rois"),
      "pooled_shape"_a = Ints{ctx.integer("pooled_height"), ctx.integer("pooled_width")},
      "spatial_scale"_a = ctx.floating("spatial_scale"));
  return {pooled.with_shape(pooled_shape(ctx, x.size(1))), none};
}

OPWEAVE_TRANSLATION(ps_roi_pool) {
  const Value x = ctx.tensor("input");
  if (ctx.assumes_finite()) return {bin_means(ctx, x), none};
  // Each infinity is added to just the bins that hold it. A NaN counts as both.
  const auto added = [&](Value absent, double infinity) {
    return aten::where(bin_means(ctx, (~absent).to(x.dtype())) > 0, Value(infinity).to(x.dtype()),
                       0);
  };
  const Value means = bin_means(ctx, aten::where(aten::isfinite(x), x, 0));
  const Value upward = means + added(x < INFINITY, INFINITY);
  return {upward + added(x > -INFINITY, -INFINITY), none};
}
