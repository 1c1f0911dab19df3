// Scratch memory for moving weights.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <span>

namespace opweave::core {

/// Starts on a cache line, and is not initialised, so that untouched pages cost nothing.
class Buffer {
 public:
  /// At least `size` bytes. Growing loses the contents.
  std::span<std::byte> get(size_t size) {
    if (size > bytes_.size()) grow(size);
    return bytes_.first(size);
  }

 private:
  void grow(size_t size) {
    constexpr size_t huge_page = 2 << 20;
    const size_t alignment = size > 2 * huge_page ? huge_page : 64;
    size_t room = size + alignment;
    memory_.reset();
    memory_ = std::make_unique_for_overwrite<std::byte[]>(room);
    void* start = memory_.get();
    bytes_ = {static_cast<std::byte*>(std::align(alignment, size, start, room)), size};
#ifdef MADV_HUGEPAGE
    // A transpose would otherwise land on another page with each row.
    if (alignment == huge_page) ::madvise(start, size, MADV_HUGEPAGE);
#endif
  }

  std::unique_ptr<std::byte[]> memory_;
  std::span<std::byte> bytes_;
};

}  // namespace opweave::core
