// What recorded strides say about aliasing.
#pragma once

#include "core/graph/program.hpp"

namespace opweave::core {

enum class Verdict : uint8_t { no, yes, depends };

/// Answers by trying several sizes for the dynamic axes: the example's, and each axis at its least.
class Strides {
 public:
  /// `fixed` gives a symbol's value where an option has fixed it.
  Strides(const Sizes& sizes, std::function<std::optional<int64_t>(uint32_t)> fixed)
      : sizes_(sizes), fixed_(std::move(fixed)) {}

  /// Each takes null for a tensor of which nothing was recorded.
  Verdict is_viewable(const torch::Variable* from, const torch::Variable* to) const;
  Verdict is_contiguous(const torch::Variable* tensor) const;
  Verdict has_same_strides(const torch::Variable* a, const torch::Variable* b) const;
  /// Whether two of its elements lie in one place.
  Verdict overlaps_itself(const torch::Variable* tensor) const;
  /// The axes from the largest stride down, if the elements fill their storage without gaps.
  std::optional<std::vector<int64_t>> dense_order(const torch::Variable* tensor) const;

  struct Axis {
    int64_t size, stride, position;
  };
  /// A tensor's axes at one choice of sizes, without those of size 1.
  using Axes = std::vector<Axis>;

 private:
  /// `test` gives nothing for sizes that the program cannot have.
  Verdict decide(std::initializer_list<const torch::Variable*> tensors,
                 const std::function<std::optional<bool>(const std::vector<Axes>&)>& test) const;

  const Sizes& sizes_;
  std::function<std::optional<int64_t>(uint32_t)> fixed_;
};

}  // namespace opweave::core
