// Bytes that stay where they are, in an archive or in memory, until they are written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace opweave::core {

/// One storage. May be read from several threads at once.
class Blob {
 public:
  Blob() = default;
  Blob(const Blob&) = delete;
  Blob& operator=(const Blob&) = delete;
  virtual ~Blob() = default;

  virtual uint64_t size() const = 0;
  /// Fills `destination` from `offset` on. Throws Error if the bytes cannot be had.
  virtual void read(uint64_t offset, std::span<std::byte> destination) const = 0;
};

}  // namespace opweave::core
