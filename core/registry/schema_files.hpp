// The signatures that come with opweave, one file for each namespace.
#pragma once

#include <deque>
#include <filesystem>

#include "core/registry/signature.hpp"

namespace opweave::core {

/// There are thousands, so each is parsed only when it is asked for.
class SchemaFiles {
 public:
  explicit SchemaFiles(std::filesystem::path folder) : folder_(std::move(folder)) {}

  bool has_namespace(std::string_view name) { return !file(name).text.empty(); }
  /// Of an op given without its overload.
  std::vector<const Signature*> overloads(std::string_view op);
  /// The full names of a namespace's ops.
  std::vector<std::string> names(std::string_view name_space);
  /// Whether autocast on this device casts the arguments of this overload.
  bool is_autocast(std::string_view op, std::string_view device);

 private:
  struct File {
    std::string text;
    /// Each op's full name, and the list item that holds its signature; sorted by name.
    std::vector<std::pair<std::string_view, std::string_view>> lines;
  };

  const File& file(std::string_view name_space);

  std::filesystem::path folder_;
  std::map<std::string, File, std::less<>> files_;
  std::deque<Signature> parsed_;
};

}  // namespace opweave::core
