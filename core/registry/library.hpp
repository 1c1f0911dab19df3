// Opening a plugin's shared library.
#pragma once

#include "core/registry/plugin.hpp"

/// What a library registers its functions with.
struct opweave_registrar {  // NOLINT(readability-identifier-naming): declared by the C interface
  opweave::core::Translations translations;
  std::string problem;
};

namespace opweave::core {

/// The table of host functions, which lowering implements.
const opweave_host& host_table();

void register_function(opweave_registrar* registrar, const char* name,
                       opweave_translation translation, void* data) noexcept;

/// These throw Error, naming the plugin and the cause. A library stays open until the process ends.
Translations open_library(const std::string& plugin, const std::filesystem::path& folder,
                          const std::string& library);
Translations collect_translations(
    const std::string& plugin,
    const std::function<void(const opweave_host*, opweave_registrar*)>& load);

}  // namespace opweave::core
