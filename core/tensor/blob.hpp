// Bytes that stay where they are, in an archive or in memory, until they are written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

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
  /// Throws Error unless the bytes match their checksum. What `read` has seen is not read again.
  virtual void verify() const {}
  /// Where the bytes lie, if they are in memory.
  virtual const std::byte* address() const { return nullptr; }
};

std::shared_ptr<const Blob> own_bytes(std::vector<std::byte> bytes);
/// Reads `bytes` in place, and holds `owner` for as long as it may. The last reference to the blob
/// is never dropped by a thread of the core's own.
std::shared_ptr<const Blob> borrow_bytes(std::span<const std::byte> bytes,
                                         std::shared_ptr<const void> owner);
/// Bytes that `read` gives on demand. Verifying them verifies the blob that they come from, if any.
std::shared_ptr<const Blob> produce_bytes(
    uint64_t size, std::function<void(uint64_t offset, std::span<std::byte>)> read,
    std::shared_ptr<const Blob> source = {});

}  // namespace opweave::core
