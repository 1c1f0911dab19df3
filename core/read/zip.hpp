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

/// What entries throw.
class EntryError : public Error {
 public:
  using Error::Error;
};

/// Throws Error, naming what the file is, unless it starts as a zip archive does.
void require_zip(const Blob& file, const std::string& file_name);

/// Throws the Error for an archive that holds no exported program.
[[noreturn]] void refuse_other_archive(const ZipEntries& entries, const std::string& file_name);

}  // namespace opweave::core
