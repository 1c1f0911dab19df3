// Short ways to make tensors in tests.
#pragma once

#include "core/tensor/tensor_data.hpp"

namespace opweave::core {

using Ints = std::vector<int64_t>;
using Doubles = std::vector<double>;

inline TensorData ints(const Ints& values, DType dtype = DType::int64) {
  return *TensorData::from_ints(dtype, {std::ssize(values)}, values);
}

inline TensorData floats(const Doubles& values, const Ints& shape) {
  return *TensorData::from_doubles(DType::float32, shape, values);
}

inline TensorData floats(const Doubles& values) { return floats(values, {std::ssize(values)}); }

/// Bytes with no short period.
inline TensorData noise(DType dtype, const Ints& shape) {
  std::vector<std::byte> bytes(TensorData{dtype, shape}.byte_count());
  uint32_t state = 1;
  for (std::byte& byte : bytes) {
    state = (state * 1664525) + 1013904223;
    byte = static_cast<std::byte>(state >> 24);
  }
  return *TensorData::from_bytes(dtype, shape, std::move(bytes));
}

/// The same tensor, over a blob that does not tell where its bytes lie.
inline TensorData as_if_in_file(TensorData data) {
  struct Hidden : Blob {
    std::shared_ptr<const Blob> inner;
    uint64_t size() const override { return inner->size(); }
    void read(uint64_t offset, std::span<std::byte> to) const override { inner->read(offset, to); }
  };
  const auto hidden = std::make_shared<Hidden>();
  hidden->inner = data.blob;
  data.blob = hidden;
  return data;
}

}  // namespace opweave::core
