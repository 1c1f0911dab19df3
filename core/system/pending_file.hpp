// Files that get their names only when they are whole. Failures throw std::system_error.
#pragma once

#include <functional>
#include <vector>

#include "core/system/files.hpp"

namespace opweave::core {

/// A hidden name in a folder. What still has that name at the end is removed.
class TemporaryName {
 public:
  explicit TemporaryName(const std::filesystem::path& folder);
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;
  ~TemporaryName();

  const std::filesystem::path path;
};

/// Where the file system allows, it has no name at all, so that a killed process leaves nothing.
class PendingFile {
 public:
  /// Lies beside the file that it is to replace, and has its permissions. Its `size` bytes are
  /// zeros until written.
  PendingFile(const std::filesystem::path& replaced, uint64_t size);

  void write(uint64_t position, std::span<const std::byte> bytes) const;
  void read(uint64_t position, std::span<std::byte> bytes) const {
    read_at(file_, position, bytes);
  }
  /// Closes it, and gives its temporary name.
  const std::filesystem::path& finish();
  /// `poll` is called when a signal may have come, and may throw.
  void copy_to_stream(const std::filesystem::path& path, const std::function<void()>& poll) const;

 private:
  TemporaryName name_;
  Descriptor file_;
};

struct Rename {
  std::filesystem::path from, to;
};

/// Does all, or on failure none. The last file needs the others, so it goes first and comes last:
/// wherever the process is killed, no version of it is left beside another version of them.
void rename_together(const std::vector<Rename>& renames);

}  // namespace opweave::core
