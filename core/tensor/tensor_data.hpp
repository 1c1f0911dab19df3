// The contents of a constant tensor.
#pragma once

#include <memory>
#include <opweave/dtype.hpp>
#include <vector>

#include "core/tensor/blob.hpp"

namespace opweave::core {

/// A strided view of a blob. Types under 8 bits take a byte for each element until they are
/// written; a string tensor has rank 0, and its blob is the text.
struct TensorData {
  DType dtype = DType::unknown;
  std::vector<int64_t> shape = {};
  /// In elements.
  std::vector<int64_t> strides = {};
  int64_t offset = 0;
  std::shared_ptr<const Blob> blob = {};

  int64_t element_count() const;
  /// The size of `bytes()`.
  uint64_t byte_count() const;
  /// Whether the elements lie in row-major order, with no gaps.
  bool is_contiguous() const;

  /// Takes contiguous elements.
  static std::shared_ptr<const TensorData> from_bytes(DType dtype, std::vector<int64_t> shape,
                                                      std::vector<std::byte> bytes);
  /// Convert as PyTorch's casts do. Throw Declined for a dtype that they cannot make.
  static std::shared_ptr<const TensorData> from_ints(DType dtype, std::vector<int64_t> shape,
                                                     std::span<const int64_t> values);
  static std::shared_ptr<const TensorData> from_doubles(DType dtype, std::vector<int64_t> shape,
                                                        std::span<const double> values);

  /// All elements in row-major order. These load the whole tensor, so are for small ones, and
  /// throw Error if its blob is damaged.
  std::vector<std::byte> bytes() const;
  std::vector<int64_t> to_ints() const;
  std::vector<double> to_doubles() const;

  /// Writes `byte_count()` bytes in row-major order, and leaves verifying the blob to the caller.
  void copy_to(std::byte* destination) const;
};

/// The bytes that one element takes in a blob.
constexpr size_t element_size(DType dtype) { return static_cast<size_t>(bit_width(dtype) + 7) / 8; }

std::vector<int64_t> contiguous_strides(std::span<const int64_t> shape);

}  // namespace opweave::core
