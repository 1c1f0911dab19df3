// Copies elements between two layouts in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace opweave::core {

/// Steps are in bytes.
struct CopyAxis {
  int64_t count = 1;
  int64_t source_step = 0;
  int64_t destination_step = 0;
};

/// `width` is the size of an element in bytes. Axes may come in any order, and none may be empty.
void strided_copy(const std::byte* source, std::byte* destination, std::span<const CopyAxis> axes,
                  size_t width);

}  // namespace opweave::core
