// The CRC-32 of bytes that are read in any order.
#pragma once

#include <map>
#include <mutex>

#include "core/tensor/blob.hpp"

namespace opweave::core {

/// May be used from several threads at once.
class PiecewiseChecksum {
 public:
  /// Takes in bytes that were read at `offset`, unless some of them are known already.
  void add(uint64_t offset, std::span<const std::byte> bytes);
  /// The checksum of `size` bytes that start at `start` in `source`; reads those not yet added.
  uint32_t finish(const Blob& source, uint64_t start, uint64_t size);

 private:
  struct Stretch {
    uint64_t end;
    uint32_t crc;
  };

  bool is_new(uint64_t begin, uint64_t end) const;

  std::mutex mutex_;
  /// By their offsets. None overlap.
  std::map<uint64_t, Stretch> stretches_;
};

}  // namespace opweave::core
