// One plugin: its manifest, the files that it includes, and its library.
#pragma once

#include <unordered_map>

#include "core/registry/manifest.hpp"
#include "core/registry/plugin_options.hpp"

namespace opweave::core {

struct Translation {
  opweave_translation function = nullptr;
  void* data = nullptr;
};
using Translations = std::map<std::string, Translation, std::less<>>;

class Plugin {
 public:
  /// Reads plugin.yaml, and only lists the files that it includes. What is wrong with any of them
  /// goes to `problems`.
  explicit Plugin(std::filesystem::path folder);
  explicit Plugin(const MemoryPlugin& plugin);
  /// A plugin that has this manifest, and the library of `other`.
  Plugin(const Plugin& other, Manifest manifest)
      : folder_(other.folder_), manifest_(std::move(manifest)), load_(other.load_) {}
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;

  const Manifest& manifest() const { return manifest_; }
  const std::string& name() const { return manifest_.name; }
  const std::filesystem::path& folder() const { return folder_; }
  const std::vector<ManifestProblem>& problems() const { return problems_; }
  void add_problem(ManifestProblem problem) { problems_.push_back(std::move(problem)); }
  /// A line for each problem, with its file and line.
  std::string format_problems() const;

  /// Lowers its priority, so that the rows of a target that is based on it come first.
  void yield_to(const Plugin& other);

  /// Null unless a file that has been parsed declares this overload.
  const Declaration* declaration(std::string_view op) const;

  /// Parses every included file.
  void read_all();
  /// Parses the included files that may say something of this op, given without its overload,
  /// and that hold `word`.
  void read_about(std::string_view op, std::string_view word);

  /// Unless it is open, or there is none. It stays open until the process ends. Throws Error.
  void open_library(const opweave_host& host);
  /// Of the open library. Throws Error if that has none of this name.
  const Translation& translation(const std::string& name) const;
  bool has_library() const { return !manifest_.library.empty() || load_; }

 private:
  struct File {
    std::string name;
    std::string text;
    bool is_parsed = false;
  };

  void parse(const std::string& text, const std::string& file);
  void parse(File& file);
  void include(const std::string& pattern, const ManifestLine& place);
  void index_mentions();

  std::filesystem::path folder_;
  Manifest manifest_;
  std::vector<ManifestProblem> problems_;
  std::deque<File> files_;
  std::optional<std::unordered_multimap<std::string_view, File*>> mentions_;
  std::function<void(const opweave_host*, opweave_registrar*)> load_;
  std::optional<Translations> translations_;
};

void register_function(opweave_registrar* registrar, const char* name,
                       opweave_translation translation, void* data) noexcept;

/// The whole of a small text file. Throws Error if it cannot be read or is over 16 MiB.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace opweave::core
