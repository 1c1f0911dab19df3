// What strides say about aliasing.
#pragma once

#include "core/graph/type.hpp"

namespace opweave::core {

enum class Verdict : uint8_t { no, yes, depends };

/// Answers by trying several sizes for the dynamic axes: the example's, and each axis at its least.
class Strides {
 public:
  explicit Strides(const Sizes& sizes) : sizes_(sizes) {}

  /// Nothing, for a tensor whose layout the front end does not know.
  using Known = std::optional<Layout>;

  Verdict is_viewable(const Known& from, const Known& to) const;
  Verdict is_contiguous(const Known& tensor) const;
  Verdict has_same_strides(const Known& a, const Known& b) const;
  /// Whether two of its elements lie in one place.
  Verdict overlaps_itself(const Known& tensor) const;
  /// The axes from the largest stride down, if the elements fill their storage without gaps.
  std::optional<std::vector<int64_t>> dense_order(const Known& tensor) const;

  struct Axis {
    int64_t size, stride, position;
  };
  /// A tensor's axes at one choice of sizes, without those of size 1.
  using Axes = std::vector<Axis>;

 private:
  /// `test` gives nothing for sizes that the program cannot have.
  Verdict decide(std::initializer_list<const Known*> tensors,
                 const std::function<std::optional<bool>(const std::vector<Axes>&)>& test) const;

  const Sizes& sizes_;
};

}  // namespace opweave::core
