// Converts runs of elements from one dtype to another.
#pragma once

#include <cstddef>
#include <opweave/dtype.hpp>

namespace opweave::core {

/// Whether `convert_elements` reads and writes this dtype: any but strings and complex numbers.
constexpr bool is_convertible(DType dtype) {
  return dtype == DType::boolean || is_integer(dtype) || is_floating(dtype);
}

/// Converts as PyTorch's casts do; a float that no integer type holds counts as the least int64.
/// The pointers need no alignment. Throws Declined unless both dtypes are convertible.
void convert_elements(DType from, const void* source, DType to, void* destination, size_t count);

}  // namespace opweave::core
