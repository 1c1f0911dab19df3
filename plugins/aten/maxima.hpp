// The greatest element of each window, and its number within the plane, as PyTorch's pools find
// them: the last NaN, or else the first of equal elements.
#pragma once

#include <opweave/plugin.hpp>

namespace opweave::spatial {

/// Windows that ONNX's pools can hold, as their attributes give them.
struct PoolWindows {
  Ints kernel, strides, dilations, pads;
};

/// By MaxPool. The numbers follow the values only if `indices` is set.
ValueList max_by_node(Value x, const PoolWindows& windows, bool indices);

/// By gathering. For each spatial axis, `taps` has [windows, taps], or one such table for each
/// plane. A tap may be repeated.
ValueList max_of_windows(Value x, const ValueList& taps);

/// Of windows that lie along the last axis. `numbers` broadcasts against them.
ValueList max_of_last_axis(Value windows, Value numbers);

}  // namespace opweave::spatial
