// Converts a .pt2 file, which is read while the plugins load.
#pragma once

#include "core/convert.hpp"

namespace opweave::core {

struct ConvertedArchive {
  torch::Program program;
  Conversion conversion;
};

/// As `read_archive`, then `convert`.
ConvertedArchive convert_archive(const std::filesystem::path& path, const std::string& model,
                                 const Options& options);

}  // namespace opweave::core
