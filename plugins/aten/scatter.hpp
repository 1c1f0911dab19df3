// Writing into real tensors at positions that other tensors give.
#pragma once

#include <opweave/plugin.hpp>

namespace opweave::layout {

/// How a written element meets the one that is there.
enum class Combine : uint8_t { replace, add, multiply, max, min };

/// As ScatterElements: `index` and `source` have one shape, and the rank of `x`.
Value scatter_elements(Value x, Axis axis, Value index, Value source, Combine combine);

/// Writes the slices of `source` along `axis` to the places that the vector `index` lists.
Value scatter_slices(Value x, Axis axis, Value index, Value source, Combine combine);

}  // namespace opweave::layout
