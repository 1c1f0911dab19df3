// Arithmetic as a runtime does it, on int64 for all integers and on float64 for all floats.
#pragma once

#include <cmath>

#include "core/tensor/tensor_data.hpp"

namespace opweave::core::evaluation {

/// Whether arithmetic on int64 or float64 values, narrowed afterwards, stands for this dtype's.
constexpr bool is_computable(DType dtype) {
  return bit_width(dtype) >= 8 && dtype != DType::uint64 &&
         !(is_floating(dtype) && bit_width(dtype) == 8);
}

/// Integers wrap around, as they do at run time.
template <class T>
T plus(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  }
  return a + b;
}

template <class T>
T times(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
  }
  return a * b;
}

/// A NaN wins.
template <class T>
T greater_of(T a, T b) {
  return std::isnan(a) || a > b ? a : b;
}

template <class T>
T lesser_of(T a, T b) {
  return std::isnan(a) || a < b ? a : b;
}

/// T is int64_t or double.
template <class T>
std::vector<T> values_of(const TensorData& data) {
  if constexpr (std::is_integral_v<T>) {
    return data.to_ints();
  } else {
    return data.to_doubles();
  }
}

}  // namespace opweave::core::evaluation
