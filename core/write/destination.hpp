// Where a model's files go. A model names its data file, and keeps doing so when it is renamed or
// copied, so the name of that file depends on what else is in the folder.
#pragma once

#include <set>

#include "core/system/pending_file.hpp"

namespace opweave::core {

/// An ordinary file that is about to be written. Failures throw std::system_error.
class Destination {
 public:
  explicit Destination(const std::filesystem::path& given);

  /// With symbolic links followed.
  const std::filesystem::path& path() const { return path_; }
  /// "OUT.onnx.data", or with a number "OUT.onnx.1.data".
  std::filesystem::path data_path(int number = 0) const;
  /// The first that no other model uses.
  std::filesystem::path free_data_path() const;

  /// Puts the files in place, and removes the data that only the replaced model used.
  void publish(PendingFile& model, PendingFile* data, const std::filesystem::path& data_path) const;

 private:
  std::set<std::string> data_of_other_models() const;

  std::filesystem::path path_;
  /// What the names of its data files start with.
  std::string stem_;
  /// Where a runtime looks for the data: beside the file, and beside the link to it.
  std::set<std::filesystem::path> folders_;
};

}  // namespace opweave::core
