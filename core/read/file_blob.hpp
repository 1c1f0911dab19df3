// A file on disk as a blob.
#pragma once

#include <filesystem>

#include "core/tensor/blob.hpp"

namespace opweave::core {

/// Throws Error with the bare cause. The file stays open, so later renames do not matter.
std::shared_ptr<const Blob> open_file(const std::filesystem::path& path);

}  // namespace opweave::core
