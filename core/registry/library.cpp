#include "core/registry/library.hpp"

#include <fmt/format.h>

#include <boost/dll/shared_library.hpp>
#include <mutex>

namespace opweave::core {

void register_function(opweave_registrar* registrar, const char* name,
                       opweave_translation translation, void* data) noexcept {
  if (registrar == nullptr) return;
  if (name == nullptr || translation == nullptr) {
    registrar->problem = "registers a null name or function";
  } else if (!registrar->translations.emplace(name, Translation{translation, data}).second) {
    registrar->problem = std::string("registers the function '") + name + "' twice";
  }
}

Translations collect_translations(
    const std::string& plugin,
    const std::function<void(const opweave_host*, opweave_registrar*)>& load) {
  opweave_registrar registrar;
  load(&host_table(), &registrar);
  if (!registrar.problem.empty()) throw Error("plugin '" + plugin + "' " + registrar.problem);
  return std::move(registrar.translations);
}

Translations open_library(const std::string& plugin, const std::filesystem::path& folder,
                          const std::string& library) {
  constexpr const char* symbol = "opweave_plugin";
  const std::filesystem::path path = std::filesystem::absolute(folder / ("lib" + library + ".so"));
  if (!std::filesystem::exists(path)) {
    throw Error(fmt::format("the library of plugin '{}' is missing: {}", plugin, path.string()),
                "build and install the plugin, then use the folder that it was installed to");
  }

  static std::mutex mutex;
  // Never closed: other threads may be in a library, and its thread-locals may outlive us.
  static auto* const opened = new std::map<std::filesystem::path, boost::dll::shared_library>;
  const std::scoped_lock lock(mutex);
  boost::dll::shared_library& loaded = (*opened)[path];
  try {
    if (!loaded.is_loaded()) loaded.load(path, boost::dll::load_mode::rtld_now);
  } catch (const std::exception& error) {
    throw Error(fmt::format("the library of plugin '{}' does not load: {}", plugin, error.what()));
  }
  if (!loaded.has(symbol)) {
    throw Error(
        fmt::format("the library of plugin '{}', {}, lacks the symbol '{}'", plugin, path.string(),
                    symbol),
        "include <opweave/plugin.hpp>; in C, define the symbol as <opweave/plugin.h> describes");
  }
  const auto& entry = loaded.get<const opweave_plugin_entry>(symbol);
  if (entry.abi_version > OPWEAVE_ABI_VERSION) {
    throw Error(fmt::format("plugin '{}' needs ABI version {}, and opweave " OPWEAVE_VERSION
                            " has ABI version {}",
                            plugin, entry.abi_version, OPWEAVE_ABI_VERSION),
                "upgrade opweave, or build the plugin with this version's SDK");
  }
  if (entry.size < offsetof(opweave_plugin_entry, load) + sizeof entry.load ||
      entry.load == nullptr) {
    throw Error(fmt::format("the '{}' of plugin '{}' is not filled in", symbol, plugin));
  }
  return collect_translations(plugin, entry.load);
}

}  // namespace opweave::core
