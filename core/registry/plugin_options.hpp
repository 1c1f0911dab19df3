// Where plugins are looked for, and which are turned on.
#pragma once

#include <opweave/plugin.h>

#include <filesystem>
#include <functional>
#include <vector>

namespace opweave::core {

/// A plugin that lives in the calling process, not in a folder. It counts as asked for.
struct MemoryPlugin {
  /// The text of its plugin.yaml.
  std::string manifest;
  /// Stands in for a library's `opweave_plugin.load`.
  std::function<void(const opweave_host*, opweave_registrar*)> load;
};

struct PluginOptions {
  /// The installation: the folder that holds `share/opweave`.
  std::filesystem::path prefix;
  /// Folders of plugins to search after the installation's own.
  std::vector<std::filesystem::path> plugin_folders;
  /// Names or folders.
  std::vector<std::string> plugins;
  std::vector<MemoryPlugin> memory_plugins;
  std::string target;
  /// Each is "NAME" or "NAME:KEY=VALUE,...". They run after the target's own.
  std::vector<std::string> passes;
  /// Empty, or "aten".
  std::string fallback;
};

}  // namespace opweave::core
