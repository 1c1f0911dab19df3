// What strides say about aliasing. Each answer comes of trying several sizes for the dynamic axes:
// the example's, and each axis at its least.
#pragma once

#include "core/graph/type.hpp"

namespace opweave::core {

enum class Verdict : uint8_t {
  no,
  yes,
  depends,
  /// It depends only on whether a dynamic axis of the first tensor has one element.
  no_unless_short
};

/// Nothing, for a tensor whose layout the front end does not know.
using KnownLayout = std::optional<Layout>;

Verdict is_viewable(const Sizes& sizes, const KnownLayout& from, const KnownLayout& to);
Verdict is_contiguous(const Sizes& sizes, const KnownLayout& tensor);
Verdict has_same_strides(const Sizes& sizes, const KnownLayout& a, const KnownLayout& b);
/// Whether two of its elements lie in one place.
Verdict overlaps_itself(const Sizes& sizes, const KnownLayout& tensor);
/// The axes from the largest stride down, if the elements fill their storage without gaps.
std::optional<std::vector<int64_t>> dense_order(const Sizes& sizes, const KnownLayout& tensor);

/// The condition that no dynamic axis has one element. It is 0 unless PyTorch assumed as much.
Size has_no_short_axis(Sizes& sizes, const Layout& tensor);

}  // namespace opweave::core
