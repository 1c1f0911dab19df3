// Files that get their name only when they are whole.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "core/tensor/descriptor.hpp"

namespace opweave::core {

/// Until it is published, whatever is at its path stays as it was. Where the file system allows, it
/// has no name at all, so that even a killed process leaves nothing. All failures throw Error.
class PendingFile {
 public:
  /// Reserves `size` bytes, which are zeros until written.
  PendingFile(std::filesystem::path path, uint64_t size);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// Whether the path is a device or a pipe, which is written to and not replaced.
  bool is_stream() const { return is_stream_; }
  void write(uint64_t position, std::span<const std::byte> bytes) const;
  void publish();
  /// Publishes `companion` and then this file; or, on failure, neither.
  void publish_after(PendingFile& companion);

 private:
  [[noreturn]] void fail(int code) const;
  void open_in(const std::filesystem::path& folder);
  void reserve(uint64_t size) const;
  void finish();
  void copy_to_stream() const;

  /// As the user gave it.
  std::filesystem::path path_;
  /// With links followed.
  std::filesystem::path target_;
  /// Its name for now, if it has one.
  std::filesystem::path temporary_;
  Descriptor file_;
  bool is_stream_ = false;
};

/// Keeps other runs from publishing beside `path` while it lives, if the file system has locks.
Descriptor lock_folder_of(const std::filesystem::path& path);

}  // namespace opweave::core
