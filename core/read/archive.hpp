// Reads what torch.export.save wrote.
#pragma once

#include <filesystem>

#include "core/graph/program.hpp"

namespace opweave::core {

/// Weights stay in the file, and their checksums are checked as they are read. `model` chooses
/// among several in one archive. Throws Error, naming the cause, for any file that cannot be used.
torch::Program read_archive(const std::filesystem::path& path, const std::string& model = {});

}  // namespace opweave::core
