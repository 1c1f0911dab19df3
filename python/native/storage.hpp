// The memory of a torch storage, as the core reads it.
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <map>
#include <mutex>

#include "core/tensor/blob.hpp"

namespace opweave::python {

/// Keeps the storage alive. It notes what a conversion reads, because that may be folded into the
/// graph, and a write through `.data` leaves no other trace.
class Storage final : public core::Blob {
 public:
  explicit Storage(nanobind::object storage);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() override;

  uint64_t size() const override { return bytes_.size(); }
  void read(uint64_t offset, std::span<std::byte> destination) const override;
  const std::byte* address() const override {
    return is_noting_ || is_file_ ? nullptr : bytes_.data();
  }

  /// Of a storage that is a shared mapping of a file, gives back the memory that reading took.
  void release_pages() const { release(bytes_); }

  void stop_noting_reads() { is_noting_ = false; }
  bool reads_differ() const;

 private:
  void release(std::span<const std::byte> bytes) const;

  nanobind::object storage_;
  std::span<const std::byte> bytes_;
  bool is_file_;
  std::atomic<bool> is_noting_ = true;
  mutable std::mutex mutex_;
  /// Hashes, by offset and length.
  mutable std::map<std::pair<uint64_t, size_t>, size_t> reads_;
};

}  // namespace opweave::python
