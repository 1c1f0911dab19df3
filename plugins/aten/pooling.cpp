// Pooling: one ONNX node where the windows are regular, and gathered windows where they are not.
#include "maxima.hpp"
#include "numeric.hpp"
#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

namespace {

/// Windows of one size, evenly spaced over the last axes of a tensor.
struct Sliding {
  Sliding(const Context& ctx, Value x, int64_t axes)
      : kernel(per_axis(ctx, "kernel_size", axes, 1)),
        stride(ctx.list("stride").empty() ? kernel : per_axis(ctx, "stride", axes, 1)),
        dilation(per_axis(ctx, "dilation", axes, 1)),
        before(per_axis(ctx, "padding", axes, 0)),
        after(before),
        input(last_sizes(x, axes)) {
    for (int64_t i = 0; i < axes; ++i) {
      const int64_t span = dilation[i] * (kernel[i] - 1) + 1;
      // ONNX and its runtimes disagree on ceil_mode, so it becomes padding: enough to round up, but
      // too little for a window to start in it.
      if (ctx.boolean("ceil_mode")) after[i] = std::min(before[i] + stride[i] - 1, span - 1);
      const Size travel = input[i] + (before[i] + after[i] - span);
      output.push_back(travel / stride[i] + 1);
      if (const auto unused = (travel % stride[i]).static_value()) {
        after[i] = std::max(before[i], after[i] - *unused);
      }
    }
  }

  /// Where the taps of each window fall along spatial axis `i`, inside the input or not.
  Value taps(size_t i) const {
    return position_table(output[i], stride[i], kernel[i], dilation[i]) - before[i];
  }

  Ints kernel, stride, dilation, before, after;
  Shape input, output;
};

/// Adaptive pooling's bins along one axis: each reaches from `begin` up to `end`.
struct Bins {
  Bins(Size input, Size count) {
    const Value number = with_trailing_axes(aten::arange(count), 1);
    const Value begin = onnx::Div(number * input, max(count, 1));
    end = onnx::Div(number * input + (input + count - 1), max(count, 1));
    length = end - begin;
    taps = begin + aten::arange(ceil_divide(input, max(count, 1)) + 1);
  }
  Value end, length, taps;
};

/// The kernel and strides of adaptive bins, if they are known to be regular along every axis.
std::optional<std::pair<Ints, Ints>> regular_bins(const Shape& input, const Shape& output) {
  Ints kernel;
  Ints strides;
  for (size_t i = 0; i < input.size(); ++i) {
    const int64_t size = input[i].static_value().value_or(0);
    const int64_t count = output[i].static_value().value_or(0);
    if (count == 0 || size < count) return std::nullopt;
    strides.push_back(size / count);
    kernel.push_back((size + count - 1) / count);
    if ((count - 1) * strides[i] + kernel[i] != size) return std::nullopt;
  }
  return std::pair(kernel, strides);
}

/// Sums the windows along one axis. `taps` is [windows, taps]; those not `inside` are left out.
Value sum_windows(Value x, Axis axis, Value taps, Value inside) {
  const Value windows = onnx::Gather(x, aten::where(inside, taps, 0), "axis"_a = axis);
  const Value kept = aten::where(with_trailing_axes(inside, x.rank() - axis - 1), windows, 0);
  return aten::sum(kept, Ints{axis + 1});
}

ValueList sliding_max(const Context& ctx, bool indices) {
  const Value x = ctx.tensor("self");
  const int64_t axes = axes_in_name(ctx);
  const Sliding windows(ctx, x, axes);
  bool fits_node = is_floating(x.dtype());
  for (int64_t i = 0; i < axes; ++i) {
    require(windows.before[i] == 0 || windows.input[i].highest() >= windows.dilation[i],
            "a window may hold nothing but padding");
    fits_node = fits_node && windows.after[i] < windows.kernel[i];
  }
  if (fits_node) {
    return max_by_node(
        x,
        {windows.kernel, windows.stride, windows.dilation, joined(windows.before, windows.after)},
        indices);
  }
  ValueList taps;
  for (int64_t i = 0; i < axes; ++i) {
    // A tap in the padding repeats the nearest tap of its window that is not.
    const Value all = windows.taps(i);
    const Value last = windows.input[i] - 1;
    const int64_t step = windows.dilation[i];
    taps.push_back(aten::clamp(all, all % step, last - (last - all) % step));
  }
  return max_of_windows(x, taps);
}

Value average_integers(const Context& ctx, Value x, const Sliding& windows) {
  const int64_t axes = std::ssize(windows.kernel);
  Value divisor = 1;
  for (int64_t i = 0; i < axes; ++i) {
    const Value taps = windows.taps(i);
    const Value inside = (taps >= 0) & (taps < windows.input[i]);
    x = sum_windows(x, x.rank() - axes + i, taps, inside);
    const Value counted =
        ctx.boolean("count_include_pad") ? taps < windows.input[i] + windows.before[i] : inside;
    divisor = divisor * with_trailing_axes(aten::sum(counted, Ints{1}), axes - i - 1);
  }
  return onnx::Div(x, ctx.optional("divisor_override").value_or(divisor));
}

}  // namespace

OPWEAVE_TRANSLATION(max_pool) { return sliding_max(ctx, false)[0]; }

OPWEAVE_TRANSLATION(max_pool_with_indices) { return sliding_max(ctx, true); }

OPWEAVE_TRANSLATION(avg_pool) {
  const int64_t axes = axes_in_name(ctx);
  const Batch batch(ctx.tensor("self"), axes);
  Value x = batch.add(ctx.tensor("self"));
  Sliding windows(ctx, x, axes);
  if (!is_floating(x.dtype())) return batch.remove(average_integers(ctx, x, windows));

  const auto pool = [&](bool count_padding) {
    return batch.remove(onnx::AveragePool(
        x, "count_include_pad"_a = count_padding ? 1 : 0, "kernel_shape"_a = windows.kernel,
        "pads"_a = joined(windows.before, windows.after), "strides"_a = windows.stride));
  };
  if (ctx.has("divisor_override")) {
    const Size taps = product(Shape(windows.kernel.begin(), windows.kernel.end()));
    return pool(true) * (Value(taps) / ctx.scalar("divisor_override"));
  }
  if (!ctx.boolean("count_include_pad") || windows.before == Ints(axes, 0)) return pool(false);
  if (windows.before == windows.after) return pool(true);
  // The padding that was asked for counts, but not what ceil_mode adds to it.
  const Ints side = joined({0, 0}, windows.before);
  x = onnx::Pad(x, joined(side, side));
  for (int64_t i = 0; i < axes; ++i) windows.after[i] -= std::exchange(windows.before[i], 0);
  return pool(false);
}

OPWEAVE_TRANSLATION(adaptive_avg_pool) {
  Value x = ctx.tensor("self");
  const Shape output = ctx.sizes("output_size");
  const int64_t axes = std::ssize(output);
  const Shape input = last_sizes(x, axes);
  const Batch batch(x, axes);
  if (x.rank() == axes + 1 || x.rank() == axes + 2) {
    if (product(output).is(1)) return batch.remove(onnx::GlobalAveragePool(batch.add(x)));
    if (const auto bins = regular_bins(input, output)) {
      if (bins->first == Ints(axes, 1)) return x;
      return batch.remove(onnx::AveragePool(batch.add(x), "kernel_shape"_a = bins->first,
                                            "strides"_a = bins->second));
    }
  }
  const DType dtype = x.dtype();
  if (is_half(dtype)) x = x.to(DType::float32);
  for (int64_t i = 0; i < axes; ++i) {
    const Axis axis = x.rank() - axes + i;
    if (known_equal(input[i], output[i])) continue;
    if (output[i].is(1)) {
      x = aten::mean(x, Ints{axis}, true);
      continue;
    }
    const Bins bins(input[i], output[i]);
    const Value lengths = with_trailing_axes(reshaped(bins.length, {output[i]}), axes - i - 1);
    x = sum_windows(x, axis, bins.taps, bins.taps < bins.end) / lengths;
  }
  return x.to(dtype);
}

OPWEAVE_TRANSLATION(adaptive_max_pool) {
  const Value x = ctx.tensor("self");
  const Shape output = ctx.sizes("output_size");
  const int64_t axes = std::ssize(output);
  const Shape input = last_sizes(x, axes);
  if (const auto bins = regular_bins(input, output)) {
    return max_by_node(x, {bins->first, bins->second, Ints(axes, 1), Ints(2 * axes, 0)}, true);
  }
  if (product(output).is(1)) {
    const ValueList best = max_of_last_axis(flatten_last(x, axes), aten::arange(product(input)));
    return {with_trailing_axes(best[0], axes), with_trailing_axes(best[1], axes)};
  }
  ValueList taps;
  for (int64_t i = 0; i < axes; ++i) {
    const Bins bins(input[i], output[i]);
    taps.push_back(aten::minimum(bins.taps, bins.end - 1));
  }
  return max_of_windows(x, taps);
}

OPWEAVE_TRANSLATION(fractional_max_pool) {
  const int64_t axes = axes_in_name(ctx);
  const Batch batch(ctx.tensor("self"), axes);
  const Value x = batch.add(ctx.tensor("self"));
  const Ints kernel = per_axis(ctx, "kernel_size", axes, 1);
  const Ints output = per_axis(ctx, "output_size", axes, 1);
  const Value samples = aten::slice(ctx.tensor("random_samples"), 0, 0, x.size(0));
  ValueList taps;
  for (int64_t i = 0; i < axes; ++i) {
    // PyTorch reads the samples as (width, height), but as (depth, height, width).
    const Value sample = numeric::widen(aten::narrow(samples, 2, axes == 2 ? 1 - i : i, 1));
    const Size room = x.size(i + 2) - kernel[i];
    // The CPU kernel rounds each step to the dtype of the image.
    const auto rounded = [&](Value exact) {
      return numeric::rounded_to(x.dtype(), exact.to(sample.dtype()));
    };
    const Value step = rounded(rounded(room) / rounded(std::max<int64_t>(output[i] - 1, 1)));
    const auto scaled = [&](Value place) { return rounded(place * step).to(DType::int64); };
    const Value number = aten::arange(output[i]);
    const Value starts = aten::where(number == output[i] - 1, room,
                                     scaled(rounded(rounded(number) + sample)) - scaled(sample));
    taps.push_back(with_trailing_axes(starts, 1) + aten::arange(kernel[i]));
  }
  const ValueList best = max_of_windows(x, taps);
  return {batch.remove(best[0]), batch.remove(best[1])};
}

OPWEAVE_TRANSLATION(max_unpool) {
  const Value x = ctx.tensor("self");
  const Shape output = ctx.sizes("output_size");
  const int64_t axes = std::ssize(output);
  const Shape planes = first_sizes(x, x.rank() - axes);
  const Value zeros = aten::new_zeros(x, joined(planes, {product(output)}));
  const Value filled =
      aten::scatter(zeros, -1, flatten_last(ctx.tensor("indices"), axes), flatten_last(x, axes));
  return reshaped(filled, joined(planes, output));
}
