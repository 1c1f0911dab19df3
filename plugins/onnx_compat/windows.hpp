// The sliding windows of convolutions and pools.
#pragma once

#include "tensors.hpp"

namespace opweave::compat {

/// How windows lie along one axis.
struct Window {
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t before;
  int64_t after;

  int64_t span() const { return (kernel - 1) * dilation + 1; }
  Size count(Size size) const { return (size + before + after - span()) / stride + 1; }
  /// The padding at the end with which rounding down gives as many windows as `ceil_mode` does.
  int64_t after_for_ceil_mode() const {
    return after + stride < span() ? after + stride - 1 : span() - 1;
  }
};
using Windows = std::vector<Window>;

/// Reads the node's strides, dilations and pads.
Windows windows_of(const Context& ctx, const Ints& kernel);

/// From [N, C, sizes...] to [N, C, window counts..., elements of a window].
Value unfold(Value x, const Windows& windows, Value fill);

/// Adds up [N, C, kernel..., window counts...] where the windows overlap, to [N, C, sizes...].
Value fold(Value columns, const Windows& windows, const Shape& sizes);

}  // namespace opweave::compat
