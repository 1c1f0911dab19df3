// The type of a tensor, in both the Torch and the ONNX graph.
#pragma once

#include <opweave/dtype.hpp>

#include "core/graph/mapped.hpp"
#include "core/graph/size.hpp"

namespace opweave::core {

struct Type {
  DType dtype = DType::unknown;
  /// Absent if not even the rank is known.
  std::optional<Shape> shape = {};
  /// A sequence of such tensors.
  bool is_sequence = false;
  /// ONNX's optional of it, which only a model's output can be.
  bool is_optional = false;

  bool operator==(const Type&) const = default;
  /// The sizes, if all of them are static.
  std::optional<std::vector<int64_t>> static_shape() const;
};

/// Where a tensor's elements lie in PyTorch's storage.
struct Layout {
  Shape strides = {};
  Size offset = {};
  /// Such as "cpu" or "cuda".
  std::string device = {};
  /// In the symbols of `strides`. A program leaves them to the variable's type.
  Shape sizes = {};
};

/// Such as "float32[batch, 12, 64]".
std::string format(const Type& type, const Sizes& sizes);

/// The dtype that `dtype_name` calls so.
std::optional<DType> dtype_from_name(std::string_view name);
/// The dtype of a number of c10::ScalarType, as signatures and TorchScript hold them.
std::optional<DType> dtype_from_scalar_type(int64_t code);

}  // namespace opweave::core
