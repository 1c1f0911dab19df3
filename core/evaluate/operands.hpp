// A node with constant inputs, as the functions that compute it see it.
#pragma once

#include "core/graph/model.hpp"

namespace opweave::core::evaluation {

/// Null if the node is left to the runtime.
using Result = std::shared_ptr<const TensorData>;
using Ints = std::vector<int64_t>;
using Doubles = std::vector<double>;

struct Operands {
  const Node& node;
  std::span<const TensorData* const> inputs;
  /// Of the output.
  DType dtype;
  const Ints& shape;

  bool has(size_t index) const { return index < inputs.size() && inputs[index] != nullptr; }
  /// Throws Declined if the input is absent.
  const TensorData& operator[](size_t index) const;
  size_t count() const;
  int64_t attribute(std::string_view name, int64_t otherwise) const {
    return node.attribute_or<int64_t>(name, otherwise);
  }
  /// An input that older opsets have as an attribute; empty if absent.
  Ints ints(size_t index, std::string_view attribute_name) const;
  /// An input, repeated to the output's shape.
  TensorData spread(size_t index) const;

  Result result(const Ints& values) const;
  Result result(const Doubles& values) const;
  /// A copy of the elements of `view`, in the output's shape.
  Result result(const TensorData& view) const;
  Result result(std::vector<std::byte> bytes) const;
};

/// Counts from the end if negative. Throws Declined if it is out of range.
size_t wrap(int64_t index, size_t size);

/// `data`, repeated to `shape`. Throws Declined if it does not broadcast.
TensorData spread(const TensorData& data, const Ints& shape);

/// Each gives null for an op that is not of its family.
Result compute_elementwise(const Operands& operands);
Result compute_movement(const Operands& operands);
Result compute_reduction(const Operands& operands);

}  // namespace opweave::core::evaluation
