// The entries of a zip archive, as blobs.
#pragma once

#include <map>
#include <string>

#include "core/diagnostics/error.hpp"
#include "core/tensor/blob.hpp"

namespace opweave::core {

/// By their paths, which are joined by `/`.
using ZipEntries = std::map<std::string, std::shared_ptr<const Blob>, std::less<>>;

/// Reads only the directory, and leaves out folders and what macOS adds when it packs files. Throws
/// Error with the bare cause. The entries throw later, so their messages name `file_name`.
ZipEntries open_zip(std::shared_ptr<const Blob> source, const std::string& file_name);

/// All of an entry, verified, with room for `padding` more bytes after it.
std::string read_whole(const Blob& entry, size_t padding = 0);

/// What entries throw.
class EntryError : public Error {
 public:
  using Error::Error;
};

}  // namespace opweave::core
