#include "core/read/checksum.hpp"

#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>

namespace opweave::core {

bool PiecewiseChecksum::is_new(uint64_t begin, uint64_t end) const {
  const auto after = stretches_.lower_bound(end);
  return after == stretches_.begin() || std::prev(after)->second.end <= begin;
}

void PiecewiseChecksum::add(uint64_t offset, std::span<const std::byte> bytes) {
  // Scraps are cheaper to read again than to keep track of.
  if (bytes.empty() || (offset != 0 && bytes.size() < 4096)) return;
  const uint64_t end = offset + bytes.size();
  std::unique_lock lock(mutex_);
  if (!is_new(offset, end)) return;
  lock.unlock();
  const uint32_t crc = libdeflate_crc32(0, bytes.data(), bytes.size());
  lock.lock();
  if (is_new(offset, end)) stretches_.emplace(offset, Stretch{end, crc});
}

uint32_t PiecewiseChecksum::finish(const Blob& source, uint64_t start, uint64_t size) {
  const std::scoped_lock lock(mutex_);
  uint32_t crc = 0;
  uint64_t done = 0;
  std::vector<std::byte> block;
  const auto read_up_to = [&](uint64_t end) {
    for (; done < end; done += block.size()) {
      block.resize(std::min<uint64_t>(end - done, 256 << 10));
      source.read(start + done, block);
      crc = libdeflate_crc32(crc, block.data(), block.size());
    }
  };
  for (const auto& [begin, stretch] : stretches_) {
    read_up_to(begin);
    const auto length = static_cast<z_off_t>(stretch.end - begin);
    crc = done == 0 ? stretch.crc : static_cast<uint32_t>(crc32_combine(crc, stretch.crc, length));
    done = stretch.end;
  }
  read_up_to(size);
  stretches_ = {{0, {size, crc}}};
  return crc;
}

}  // namespace opweave::core
