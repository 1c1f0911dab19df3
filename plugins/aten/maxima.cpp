#include "maxima.hpp"

#include "numeric.hpp"
#include "spatial.hpp"

namespace opweave::spatial {
namespace {

using numeric::infinity;
using numeric::may_hold_nan;

Value pool(const Op& op, Value x, const PoolWindows& windows) {
  const bool dilated = windows.dilations != Ints(windows.kernel.size(), 1);
  std::vector<Arg> arguments{x, "kernel_shape"_a = windows.kernel, "pads"_a = windows.pads,
                             "strides"_a = windows.strides};
  if (dilated) arguments.push_back("dilations"_a = windows.dilations);
  return op.apply(arguments);
}

/// 0 for -inf, `for_nan` for NaN, and 1 for all else.
Value classes(Value x, Value for_nan) {
  return onnx::Where(onnx::IsNaN(x), for_nan, (x > -infinity).to(for_nan.dtype()));
}

/// MaxPool may pass over a NaN, and may give the lowest finite number for nothing but -inf.
/// Multiplying by this mends both: NaN for a window that holds one, 2 for one of only -inf, and
/// else 1.
Value corrections(Value x, const PoolWindows& windows) {
  // ONNX Runtime keeps such an image in a blocked layout, in which only a few ops are fast.
  const bool blocked = x.dtype() == DType::float32 && x.rank() == 4 && (x.size(1) % 16).is(0) &&
                       windows.dilations == Ints{1, 1};
  if (!blocked) {
    const Value found = pool(onnx::MaxPool, classes(x, Value(2).to(x.dtype())), windows);
    return aten::where(found > 1, numeric::not_a_number, 2 - found);
  }
  // The ramp lies wholly below the finite numbers.
  const Value counted = onnx::HardSigmoid(x, "alpha"_a = 0x1p-64, "beta"_a = 0x1p65);
  const double taps = static_cast<double>(windows.kernel[0] * windows.kernel[1]);
  const Value share = pool(onnx::AveragePool, counted, windows);
  const auto falling = [&](double slope) {
    return onnx::HardSigmoid(share, "alpha"_a = slope, "beta"_a = 1.0);
  };
  // A constant 1 would not be in that layout.
  return falling(-2 * taps) + falling(0);
}

/// Where the maxima are, counted over the whole tensor.
Value places(Value x, Value maxima, const PoolWindows& windows) {
  const auto find = [&](Value keys) { return pool(onnx::MaxPool.outputs(2), keys, windows)[1]; };
  if (!may_hold_nan(x)) return find(x);
  // MaxPool finds no place for a NaN, nor for what does not beat the lowest finite number.
  const Shape plane = last_sizes(x, x.rank() - 2);
  const DType dtype = product(plane).highest() < (1 << 23) ? DType::float32 : DType::float64;
  const Value rising = reshaped(aten::arange(2, product(plane) + 2).to(dtype), plane);
  return aten::where(maxima > -numeric::limits(x.dtype()).largest, find(x),
                     find(classes(x, rising)));
}

}  // namespace

ValueList max_by_node(Value x, const PoolWindows& windows, bool indices) {
  const int64_t axes = std::ssize(windows.kernel);
  const Batch batch(x, axes);
  x = batch.add(x);
  // With a second output the kernel is much slower, so the values get a node of their own.
  Value values = pool(onnx::MaxPool, x, windows);
  if (may_hold_nan(x)) values = values * corrections(x, windows);
  if (!indices) return {batch.remove(values)};
  const Value numbers = onnx::Mod(places(x, values, windows), product(last_sizes(x, axes)));
  return {batch.remove(values), batch.remove(numbers)};
}

ValueList max_of_windows(Value x, const ValueList& taps) {
  const int64_t axes = std::ssize(taps);
  const int64_t outer = taps[0].rank() - 2;
  Value numbers;
  for (int64_t i = 0; i < axes; ++i) {
    Shape spread = joined(first_sizes(taps[i], outer), Shape(2 * axes, 1));
    spread[outer + i] = taps[i].size(-2);
    spread[outer + axes + i] = taps[i].size(-1);
    const Value along = reshaped(taps[i], spread);
    numbers = i == 0 ? along : numbers * x.size(i - axes) + along;
  }
  numbers = flatten_last(numbers, axes);
  const Value planes = flatten_last(x, axes);
  const Value windows =
      outer == 0
          ? onnx::Gather(planes, numbers, "axis"_a = planes.rank() - 1)
          : reshaped(aten::gather(planes, -1, flatten_last(numbers, axes + 1)), numbers.shape());
  return max_of_last_axis(windows, numbers);
}

ValueList max_of_last_axis(Value windows, Value numbers) {
  const Value best = Op("aten::max.dim")(windows, -1);
  const Value first = reshaped(
      aten::gather(aten::expand(numbers, windows.shape()), -1, with_trailing_axes(best[1], 1)),
      best[0].shape());
  if (!may_hold_nan(windows)) return {best[0], first};
  const Value last_nan = aten::amax(aten::where(aten::isnan(windows), numbers, 0), {-1});
  return {best[0], aten::where(aten::isnan(best[0]), last_nan, first)};
}

}  // namespace opweave::spatial
