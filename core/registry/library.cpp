// Opens a plugin's shared library.
#include <fmt/format.h>

#include <boost/dll/shared_library.hpp>
#include <mutex>

#include "core/registry/plugin.hpp"

/// What a library registers its functions with.
struct opweave_registrar {  // NOLINT(readability-identifier-naming): declared by the C interface
  opweave::core::Translations translations;
  std::string problem;
};

namespace opweave::core {
namespace {

const opweave_plugin_entry& find_entry(const std::string& plugin,
                                       const std::filesystem::path& folder,
                                       const std::string& library) {
  constexpr const char* symbol = "opweave_plugin";
  const std::filesystem::path path = std::filesystem::absolute(folder / ("lib" + library + ".so"));
  if (!std::filesystem::exists(path)) {
    throw Error(fmt::format("the library of plugin '{}' is missing: {}", plugin, path.string()),
                "build and install the plugin, then use the folder that it was installed to");
  }

  // Never closed: other threads may be in a library, and its thread-locals may outlive us.
  static auto* const opened = new std::map<std::filesystem::path, boost::dll::shared_library>;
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
  return entry;
}

}  // namespace

void register_function(opweave_registrar* registrar, const char* name,
                       opweave_translation translation, void* data) noexcept {
  if (registrar == nullptr) return;
  if (name == nullptr || translation == nullptr) {
    registrar->problem = "registers a null name or function";
  } else if (!registrar->translations.emplace(name, Translation{translation, data}).second) {
    registrar->problem = std::string("registers the function '") + name + "' twice";
  }
}

void Plugin::open_library(const opweave_host& host) {
  if (translations_ || !has_library()) return;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  opweave_registrar registrar;
  (load_ ? load_ : find_entry(name(), folder_, manifest_.library).load)(&host, &registrar);
  if (!registrar.problem.empty()) throw Error("plugin '" + name() + "' " + registrar.problem);
  translations_ = std::move(registrar.translations);
}

}  // namespace opweave::core
