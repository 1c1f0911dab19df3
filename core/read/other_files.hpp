// Tells users what they gave in place of an exported program, and what to do with it.
#pragma once

#include "core/read/zip.hpp"

namespace opweave::core {

/// Throws Error, naming what the file is, unless it starts as a zip archive does.
void require_zip(const Blob& file, const std::string& file_name);

/// Throws the Error for an archive that holds no exported program.
[[noreturn]] void refuse_other_archive(const ZipEntries& entries, const std::string& file_name);

}  // namespace opweave::core
