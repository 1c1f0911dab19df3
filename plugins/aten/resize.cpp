// Resizing: ONNX's Resize where it is known to read the same pixels as PyTorch, else gathers.
#include <cmath>

#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

namespace {

/// How one axis changes.
struct Stretch {
  /// Input pixels per output pixel, as a number.
  Value step() const { return factor ? Value(1 / *factor) : Value(input) / Value(output); }
  Value aligned_step() const {
    return Value((input - 1) * min(output - 1, 1)) / Value(max(output - 1, 1));
  }
  bool is_static() const { return input.is_static() && output.is_static(); }
  /// Whether the sizes alone give the step.
  bool follows_sizes() const {
    if (!factor) return true;
    if (*factor == std::floor(*factor)) return known_equal(output, input * std::llround(*factor));
    return is_static() && std::abs(*factor * input.lowest() - output.lowest()) < 1e-9;
  }
  /// The factor as Resize's `scales` holds it, if it then gives the same size in any precision.
  std::optional<float> scale() const {
    if (!is_static()) {
      if (!factor) return known_equal(input, output) ? std::optional(1.0F) : std::nullopt;
      const bool few_bits = *factor * 256 == std::floor(*factor * 256);
      return few_bits && sized_by_factor ? std::optional<float>(*factor) : std::nullopt;
    }
    const double size = input.lowest();
    const auto scale = static_cast<float>(factor.value_or(output.lowest() / size));
    const bool safe = output.is(static_cast<int64_t>(scale * size)) &&
                      output.is(static_cast<int64_t>(scale * static_cast<float>(size)));
    return safe ? std::optional(scale) : std::nullopt;
  }
  /// Whether a factor other than 1 may leave the size as it is. Kernels disagree on what then to
  /// do.
  bool may_stall() const {
    if (!factor || *factor == 1) return false;
    if (is_static()) return known_equal(input, output);
    return *factor > 1 && *factor < 1.5 && input.lowest() * (*factor - 1) < 1;
  }

  Axis axis = 0;
  Size input, output;
  /// The scale factor, where it decides the coordinates.
  std::optional<double> factor;
  bool sized_by_factor = false;
};

using Stretches = std::vector<Stretch>;

Stretches read_stretches(const Context& ctx, Value x) {
  const int64_t axes = x.rank() - 2;
  const bool aligned = ctx.has("align_corners") && ctx.boolean("align_corners");
  constexpr const char* scale_names[] = {"scales_d", "scales_h", "scales_w"};
  Stretches all(axes);
  for (int64_t i = 0; i < axes; ++i) {
    Stretch& each = all[i];
    each.axis = i + 2;
    each.input = x.size(each.axis);
    each.sized_by_factor = !ctx.has("output_size");
    const Value factor = each.sized_by_factor
                             ? ctx.argument("scale_factors")[i]
                             : ctx.optional(axes == 1 ? "scales" : scale_names[3 - axes + i]);
    if (!factor.is_none() && factor.to_double() > 0) each.factor = factor.to_double();
    if (!each.sized_by_factor) {
      each.output = ctx.sizes("output_size")[i];
    } else if (factor.to_double() == std::floor(factor.to_double())) {
      each.output = each.input * std::llround(factor.to_double());
    } else {
      each.output = Op("operator::trunc")(Value(each.input) * factor).to_size();
    }
    if (aligned) each.factor.reset();
  }
  return all;
}

/// Resize's inputs after the image: `scales` where they are safe, else `sizes`; or nothing.
std::optional<std::vector<Arg>> resize_target(const Stretches& stretches) {
  std::vector<float> scales{1, 1};
  Shape sizes;
  bool follows_sizes = true;
  for (const Stretch& each : stretches) {
    if (each.may_stall()) return std::nullopt;
    if (const auto scale = each.scale()) scales.push_back(*scale);
    follows_sizes = follows_sizes && each.follows_sizes();
    sizes.push_back(each.output);
  }
  if (scales.size() == stretches.size() + 2) {
    return std::vector<Arg>{none, Value(scales).to(DType::float32)};
  }
  if (!follows_sizes) return std::nullopt;
  return std::vector<Arg>{none, none, sizes, "axes"_a = iota(2, std::ssize(stretches) + 2)};
}

Value resize_node(Value x, const Stretches& stretches, const std::vector<Arg>& arguments) {
  Shape shape = x.shape();
  for (const Stretch& each : stretches) shape[each.axis] = each.output;
  return onnx::Resize.apply(joined({x}, arguments)).with_shape(shape);
}

/// A linear Resize reads a neighbour, with a weight of zero, even along an axis that stays, and in
/// a tensor of three axes those are the batch and the channels. So that no NaN crosses over, the
/// axes that stay join the channels. `resize` takes an image with just the others.
template <class Resize>
Value along_changing_axes(Value x, const Stretches& stretches, const Resize& resize) {
  Ints order{0, 1};
  Stretches changing;
  for (const Stretch& each : stretches) {
    if (known_equal(each.input, each.output)) {
      order.push_back(each.axis);
    } else {
      changing.push_back(each);
    }
  }
  if (changing.empty()) return x;
  if (changing.size() == stretches.size() && changing.size() > 1) return resize(x, stretches);
  Shape result;
  for (const Axis axis : order) result.push_back(x.size(axis));
  Shape image{x.size(0), product(result, 1)};
  for (const Stretch& each : changing) {
    order.push_back(each.axis);
    result.push_back(each.output);
  }
  if (changing.size() == 1) changing.insert(changing.begin(), {.input = 1, .output = 1});
  for (Stretch& each : changing) {
    each.axis = std::ssize(image);
    image.push_back(each.input);
  }
  const Value resized = resize(reshaped(aten::permute(x, order), image), changing);
  return aten::movedim(reshaped(resized, result), iota(0, x.rank()), order);
}

/// Whether each pixel is simply repeated, in spite of PyTorch's rounded step.
bool repeats_pixels(const Stretch& stretch, bool centred) {
  const std::optional<float> scale = stretch.scale();
  if (!scale || *scale != std::floor(*scale) || !stretch.follows_sizes()) return false;
  const double shortfall = 1 - static_cast<double>(1 / *scale) * *scale;
  return centred || shortfall <= 0x1p-25;
}

/// Whether Resize picks the pixels that PyTorch does at any size. Positions are then multiples of a
/// coarse fraction, so only one that is whole is at risk, of being computed too low.
bool picks_alike_always(double factor, bool centred) {
  const double shortfall = 1 - (static_cast<float>(1 / factor) * factor);
  // The kernel for small images takes a size that happens to double for a factor of 2.
  const bool may_double = factor > 2 && factor < 2.5;
  return factor * 16 == std::floor(factor * 16) && !may_double &&
         (shortfall == 0 || (!centred && shortfall <= 0x1p-25));
}

/// Whether it does at this size, in each of PyTorch's kernels, and whether Resize divides by its
/// scale or multiplies by the inverse.
bool picks_alike(const Stretch& stretch, DType dtype, bool centred) {
  constexpr int64_t longest = 1 << 16;
  const std::optional<float> scale = stretch.scale();
  if (!scale || dtype == DType::float64) return false;
  if (!stretch.is_static()) return stretch.factor && picks_alike_always(*stretch.factor, centred);
  const int64_t input = stretch.input.lowest();
  const int64_t output = stretch.output.lowest();
  if (output > longest) return false;
  const auto step = static_cast<float>(stretch.factor ? 1 / *stretch.factor
                                                      : static_cast<double>(input) / output);
  for (int64_t i = 0; i < output; ++i) {
    const float place = static_cast<float>(i) + (centred ? 0.5F : 0);
    const float source = std::floor(place * step);
    const double wide = static_cast<double>(place) * step;
    for (const float way : {place / *scale, place * (1 / *scale),
                            centred ? static_cast<float>(wide - 0.5) + 0.5F : source,
                            output == 2 * input ? place / 2 : source}) {
      if (std::floor(way) != source) return false;
    }
  }
  return true;
}

/// The pixel that PyTorch reads for each output position. Which way a tie falls depends on the
/// rounding in each of its two CPU kernels, one of which serves small images.
Value nearest_sources(const Stretch& stretch, DType dtype, bool centred, Value small_image) {
  const DType precision = dtype == DType::float64 ? dtype : DType::float32;
  const Value number = aten::arange(stretch.output);
  const auto whole = [](Value position) { return position.to(DType::float32).to(DType::int64); };
  const auto scaled = [&](DType step_precision) {
    const Value step = stretch.step().to(step_precision);
    if (!centred) return number.to(step_precision) * step;
    return (number.to(DType::float64) + 0.5) * step.to(DType::float64);
  };
  const auto in_large_image = [&] {
    return whole(centred ? (scaled(precision) - 0.5).to(precision) + 0.5 : scaled(precision));
  };
  const auto in_small_image = [&] {
    const Value sources = whole(scaled(DType::float32));
    if (centred || !stretch.factor) return sources;
    const Value halved = aten::where((stretch.output == stretch.input * 2).to(DType::boolean),
                                     onnx::Div(number, 2), sources);
    return aten::where((stretch.output == stretch.input).to(DType::boolean), number, halved);
  };
  Value sources;
  if (small_image.is_constant()) {
    sources = small_image.to_bool() ? in_small_image() : in_large_image();
  } else if (!centred && !stretch.factor && precision == DType::float32) {
    sources = in_large_image();
  } else {
    sources = aten::where(small_image.to(DType::boolean), in_small_image(), in_large_image());
  }
  return aten::clamp_max(sources, stretch.input - 1);
}

struct Filter {
  /// How far it reaches, in pixels: 1 is linear, 2 cubic and 3 Lanczos.
  int radius;
  bool antialias;
  bool aligned;

  double cubic_coefficient() const { return antialias ? -0.5 : -0.75; }

  Value weight(Value offset) const {
    const Value x = aten::clamp_max(aten::abs(offset), radius);
    if (radius == 1) return 1 - x;
    if (radius == 3) return aten::where(x < 3, aten::sinc(x) * aten::sinc(x / 3), 0);
    const double a = cubic_coefficient();
    return aten::where(x < 1, (x * (a + 2) - (a + 3)) * x * x + 1, (((x - 5) * x + 8) * x - 4) * a);
  }
};

/// The pixels that each output position reads along an axis: each is [positions, taps].
struct Taps {
  Value places, weights;
  /// Where PyTorch reads a pixel at all, so that a NaN there counts; None for everywhere.
  Value read;
};

Value weighted_sum(Value x, Axis axis, const Taps& taps) {
  Value places = taps.places;
  if (!taps.read.is_none() && !assumes_finite()) {
    places = aten::where(taps.read, places, x.size(axis));
    x = aten::constant_pad_nd(x, joined(Shape(2 * (x.rank() - axis - 1), 0), {0, 1}));
  }
  const Value weighted = onnx::Gather(x, places, "axis"_a = axis) *
                         with_trailing_axes(taps.weights, x.rank() - axis - 1);
  return aten::sum(weighted, Ints{axis + 1});
}

Taps filter_taps(const Stretch& stretch, const Filter& filter, DType dtype) {
  const Value step = filter.aligned ? stretch.aligned_step() : stretch.step();
  const Value number = with_trailing_axes(aten::arange(stretch.output), 1).to(dtype);
  Value centre = filter.aligned && !filter.antialias ? number * step : (number + 0.5) * step - 0.5;
  // All but the plain cubic kernel copy an axis whose size stays.
  if (filter.antialias || filter.radius == 1) {
    centre = aten::where((stretch.input == stretch.output).to(DType::boolean), number, centre);
  }
  // Antialiasing widens the filter by the step.
  const Value width = filter.antialias ? Op("operator::sym_max")(step, 1.0) : Value(1.0);
  const Size reach = Op("operator::ceil")(width * filter.radius).to_size();
  const Value taps = aten::floor(centre).to(DType::int64) + aten::arange(1 - reach, reach + 1);
  const Value inside = aten::clamp(taps, 0, stretch.input - 1);
  Value weights = filter.weight((taps - centre) / width);
  if (!filter.antialias) return {inside, weights, none};
  weights = aten::where(taps == inside, weights, 0);
  const Value total = aten::sum(weights, Ints{1}, true);
  const Value support = width * filter.radius;
  return {inside, weights / aten::where(total == 0, 1, total),
          (taps == inside) & (taps - centre > -support) & (taps - centre <= support)};
}

/// Each pixel counts by how much of it the output pixel covers, unless that is a mere sliver.
Taps covered_taps(const Stretch& stretch, Value scale) {
  const Value step = aten::reciprocal(scale);
  const Value begin = with_trailing_axes(aten::arange(stretch.output), 1) * step;
  const Value end = aten::clamp_max(begin + step, stretch.input);
  const Size reach = Op("operator::ceil")(stretch.step()).to_size();
  const Value taps = begin.to(DType::int64) + aten::arange(reach + 1);
  const Value covered = aten::minimum(end, taps + 1) - aten::maximum(begin, taps);
  const Value read = covered > 1e-3;
  return {aten::clamp_max(taps, stretch.input - 1),
          aten::where(read, covered / (end - begin), 0).to(DType::float32), read};
}

/// The pixel under the start of the output pixel, and the next by how far that reaches into it.
Taps straddled_taps(const Stretch& stretch, Value scale) {
  const Value number = with_trailing_axes(aten::arange(stretch.output), 1).to(DType::float64);
  // ONNX Runtime would turn a product with `1 / scale` into a quotient, which rounds otherwise.
  const Value first = aten::floor(number * aten::reciprocal(scale));
  const Value beyond = (number + 1 - (first + 1) * scale).to(DType::float32);
  const Value taps = first.to(DType::int64) + aten::arange(2);
  const Value share =
      aten::where((beyond > 0) & (first < stretch.input - 1), beyond - aten::floor(beyond), 0);
  return {aten::clamp_max(taps, stretch.input - 1), aten::cat({1 - share, share}, 1),
          taps < stretch.input};
}

/// PyTorch filters bytes with weights of 16 bits, and rounds after each axis.
Value filter_bytes(Value x, Axis axis, const Taps& taps) {
  Value weights = taps.weights;
  Value largest = aten::amax(weights);
  if (taps.read.is_none()) {
    // Taps beyond the border count as one, whose partial sums also bound the precision.
    const Value same = aten::unsqueeze(taps.places, 2) == aten::unsqueeze(taps.places, 1);
    const Value sums = aten::cumsum(aten::where(same, aten::unsqueeze(weights, 1), 0), 2);
    largest = aten::amax(sums);
    const Value is_first = aten::sum(aten::tril(same.to(DType::int64)), Ints{2}) == 1;
    weights = aten::where(is_first, aten::select(sums, 2, -1), 0);
  }
  std::vector<double> powers;
  for (int bits = 1; bits <= 22; ++bits) powers.push_back(std::ldexp(1.0, bits));
  const Value units = Value(powers).to(DType::float64);
  const Value unit = aten::amax(aten::where(largest * units + 0.5 < 1 << 15, units, 1));
  weights = aten::trunc(weights * unit + aten::where(weights < 0, -0.5, 0.5));
  const Value sum = weighted_sum(x, axis, {taps.places, weights, none});
  return aten::clamp(aten::floor(sum / unit + 0.5), 0, 255);
}

Value resize_by_filter(const Context& ctx, int radius) {
  Value x = ctx.argument(size_t{0});
  const DType dtype = x.dtype();
  const Filter filter{radius, ctx.name().ends_with("_aa"), ctx.boolean("align_corners")};
  const Stretches stretches = read_stretches(ctx, x);
  if (dtype == DType::uint8 && stretches.size() == 2) {
    x = x.to(DType::float64);
    for (const Stretch& each : {stretches[1], stretches[0]}) {
      if (known_equal(each.input, each.output)) continue;
      x = filter_bytes(x, each.axis, filter_taps(each, filter, DType::float64));
    }
    return x.to(dtype);
  }
  require(is_floating(dtype), "PyTorch filters integer images in fixed point; convert to float");
  // Resize computes its coordinates in float32, and does not antialias as PyTorch does.
  if (resize_target(stretches) && dtype != DType::float64 && !filter.antialias) {
    const auto resize = [&](Value image, const Stretches& wanted) {
      const char* coordinates = filter.aligned ? "align_corners" : "half_pixel";
      return resize_node(
          image, wanted,
          joined(resize_target(wanted).value(), {"coordinate_transformation_mode"_a = coordinates,
                                                 "mode"_a = radius == 1 ? "linear" : "cubic"}));
    };
    if (radius > 1 || assumes_finite()) return resize(x, stretches);
    return along_changing_axes(x, stretches, resize);
  }
  if (is_half(dtype)) x = x.to(DType::float32);
  for (const Stretch& each : stretches) {
    if (known_equal(each.input, each.output) && !each.may_stall()) continue;
    x = weighted_sum(x, each.axis, filter_taps(each, filter, x.dtype()));
  }
  return x.to(dtype);
}

}  // namespace

OPWEAVE_TRANSLATION(resize_nearest) {
  Value x = ctx.argument(size_t{0});
  const bool centred = ctx.name().starts_with("_upsample_nearest_exact");
  const Stretches stretches = read_stretches(ctx, x);
  bool repeats = true;
  for (const Stretch& each : stretches) repeats = repeats && repeats_pixels(each, centred);
  if (const auto target = resize_target(stretches); repeats && target) {
    return resize_node(x, stretches,
                       joined(*target, {"coordinate_transformation_mode"_a = "asymmetric",
                                        "mode"_a = "nearest", "nearest_mode"_a = "floor"}));
  }
  bool picks = true;
  for (const Stretch& each : stretches)
    picks = picks && (repeats_pixels(each, centred) || picks_alike(each, x.dtype(), centred));
  if (const auto target = resize_target(stretches); picks && target) {
    return resize_node(
        x, stretches,
        joined(*target,
               {"coordinate_transformation_mode"_a = centred ? "half_pixel" : "asymmetric",
                "mode"_a = "nearest", "nearest_mode"_a = centred ? "round_prefer_ceil" : "floor"}));
  }
  const Value small_image =
      stretches.size() == 2 ? stretches[0].output + stretches[1].output <= 128 : Value(false);
  for (const Stretch& each : stretches) {
    x = onnx::Gather(x, nearest_sources(each, x.dtype(), centred, small_image),
                     "axis"_a = each.axis);
  }
  return x;
}

OPWEAVE_TRANSLATION(resize_linear) { return resize_by_filter(ctx, 1); }

OPWEAVE_TRANSLATION(resize_cubic) { return resize_by_filter(ctx, 2); }

OPWEAVE_TRANSLATION(resize_lanczos) { return resize_by_filter(ctx, 3); }

// An image that shrinks along both axes is averaged; any other reads two pixels along each.
OPWEAVE_TRANSLATION(resize_by_area) {
  const Value x = ctx.argument(size_t{0});
  require(is_floating(x.dtype()),
          "PyTorch filters integer images in fixed point; convert to float");
  const Stretches stretches = read_stretches(ctx, x);
  Value shrinks = true;
  Value stays = true;
  for (const Stretch& each : stretches) {
    shrinks = shrinks & (each.factor ? Value(*each.factor <= 1) : each.output <= each.input);
    stays = stays & (each.output == each.input);
  }
  if (stays.is(1)) return x;
  const Value copied = stays.to(DType::boolean);
  const auto resized = [&](Taps (*taps_of)(const Stretch&, Value)) {
    Value y = x;
    for (const Stretch& each : stretches) {
      // As the kernel's, the scale is a float64. An image that keeps its size is copied.
      const Value scale = each.factor ? Value(*each.factor).to(DType::float64)
                                      : Value(each.output).to(DType::float64) / each.input;
      Taps taps = taps_of(each, aten::where(copied, 1, scale));
      taps.read = taps.read & (~copied | (taps.weights > 0));
      y = weighted_sum(y, each.axis, taps);
    }
    return y;
  };
  if (shrinks.is_constant()) return resized(shrinks.to_bool() ? covered_taps : straddled_taps);
  const Value averaged = resized(covered_taps);
  return aten::where(shrinks.to(DType::boolean), averaged, resized(straddled_taps));
}
