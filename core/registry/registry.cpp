#include "core/registry/registry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <utility>

#include "core/system/process.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace fs = std::filesystem;
namespace {

bool has_manifest(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / manifest_file, ignored);
}

// Never by the order in which plugins were found or files were read.
void sort_best_first(std::vector<const Row*>& rows) {
  const auto rank = [](const Row* row) {
    return std::tuple<int64_t, int64_t, std::string_view, bool, std::string_view, int>(
        -int64_t{row->plugin->manifest().priority}, -int64_t{row->since}, row->plugin->name(),
        row->place.file != manifest_file, row->place.file, row->place.line);
  };
  std::ranges::stable_sort(rows, {}, rank);
}

void throw_problems(const Plugin& plugin) {
  if (plugin.problems().empty()) return;
  throw Error(fmt::format("plugin '{}' is faulty:\n  {}", plugin.name(), plugin.format_problems()));
}

}  // namespace

Registry::Registry(const PluginOptions& options, const std::vector<std::string>& signatures)
    : defaults_(parse_defaults(read_text_file(options.prefix / "share/opweave/defaults.yaml"))),
      schemas_(options.prefix / "share/opweave/schemas") {
  for (const std::string_view folder : split(environment_variable("OPWEAVE_PLUGIN_PATH"), ':')) {
    // An empty item would mean the working folder.
    if (!folder.empty()) discover(folder);
  }
  const size_t first_installed = entries_.size();
  discover(options.prefix / "share/opweave/plugins");
  const size_t past_installed = entries_.size();
  for (const fs::path& folder : options.plugin_folders) discover(folder);
  for (const std::string_view prefix :
       {environment_variable("VIRTUAL_ENV"), environment_variable("CONDA_PREFIX")}) {
    if (!prefix.empty()) discover(fs::path(prefix) / "share/opweave/plugins");
  }

  // Parsing is most of what starting costs, so the default target is read beside the plugins.
  const auto read_named = [&](const std::vector<std::string>& names) {
    for (Entry& entry : entries_) {
      if (std::ranges::count(names, entry.folder.filename().string()) > 0)
        entry.plugin = std::make_unique<Plugin>(entry.folder);
    }
  };
  auto target = std::async(std::launch::async, read_named, std::vector{defaults_.target});
  read_named(defaults_.plugins);
  target.get();

  for (const MemoryPlugin& plugin : options.memory_plugins) {
    entries_.push_back({{}, std::make_unique<Plugin>(plugin), Standing::asked});
  }
  for (const std::string& name : options.plugins)
    asked_.push_back(ask(name, "plugin").plugin.get());
  if (!options.fallback.empty()) ask(options.fallback + "_fallback", "plugin");
  choose_target(options.target);
  for (const std::string& name : defaults_.plugins) {
    if (Entry* entry = find(name)) {
      turn_on(*entry);
    } else {
      warnings_.push_back("the built-in plugin '" + name + "' is missing from this installation");
    }
  }
  for (const std::string& text : signatures) real_signatures_.push_back(parse_signature(text));
  for (size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    if (entry.standing == Standing::asked) {
      check_plugin(*entry.plugin, *this);
      check_passes(*entry.plugin, *this);
      throw_problems(*entry.plugin);
    } else if (i < first_installed || i >= past_installed) {
      // The installation's own are many, and are read only for an op that nothing else knows.
      read_found(entry);
    }
  }
  collect_general_rows();
  for (const auto* texts : {&std::as_const(target_.passes), &options.passes}) {
    for (const std::string& text : *texts) passes_.push_back(choose_pass(text));
  }
  target_.casts_at_boundary = target_.is_half_only() && !passes_.empty();
}

void Registry::discover(const fs::path& folder) {
  std::set<fs::path> folders;
  std::error_code ignored;
  for (const auto& item : fs::directory_iterator(folder, ignored)) folders.insert(item.path());
  if (has_manifest(folder)) folders = {fs::weakly_canonical(folder, ignored)};
  for (const fs::path& each : folders) {
    const auto has_its_name = [&](const Entry& entry) {
      return entry.folder.filename() == each.filename();
    };
    if (has_manifest(each) && std::ranges::none_of(entries_, has_its_name))
      entries_.push_back({each});
  }
}

Registry::Entry* Registry::find(const std::string& name) {
  // A folder is nearly always named after its plugin, so those that are not are looked at last.
  for (const bool is_guess : {true, false}) {
    for (Entry& entry : entries_) {
      if (!entry.plugin && is_guess && entry.folder.filename() != name) continue;
      if (!entry.plugin) entry.plugin = std::make_unique<Plugin>(entry.folder);
      if (entry.plugin->name() == name && !entry.is_shadowed) return &entry;
    }
  }
  return nullptr;
}

Registry::Entry& Registry::ask(const std::string& name_or_folder, const char* what) {
  const bool is_path = name_or_folder.find_first_of("/.") != std::string::npos;
  Entry* entry = is_path ? nullptr : find(name_or_folder);
  fs::path folder = name_or_folder;
  if (folder.filename() == manifest_file) folder = fs::absolute(folder).parent_path();
  if (entry == nullptr && has_manifest(folder)) {
    auto plugin = std::make_unique<Plugin>(fs::canonical(folder));
    for (Entry& other : entries_) {
      const bool is_namesake = other.plugin ? other.plugin->name() == plugin->name()
                                            : other.folder.filename() == plugin->name();
      if (!is_namesake || other.is_shadowed) continue;
      if (other.standing == Standing::asked) {
        if (fs::equivalent(other.folder, folder)) return other;
        throw Error(fmt::format("two plugins are named '{}': {} and {}", plugin->name(),
                                other.folder.string(), folder.string()));
      }
      other.is_shadowed = true;
    }
    entry = &entries_.emplace_back(plugin->folder(), std::move(plugin));
  }
  if (entry == nullptr) {
    const auto names = mapped(entries_, [](auto& each) { return each.folder.filename().string(); });
    throw Error(is_path ? fmt::format("there is no {} in '{}'", manifest_file, name_or_folder)
                        : fmt::format("there is no {} '{}'{}", what, name_or_folder,
                                      suggestion(name_or_folder, names)),
                "'opweave plugin list' shows those that are installed");
  }
  entry->standing = Standing::asked;
  entry->plugin->read_all();
  throw_problems(*entry->plugin);
  return *entry;
}

void Registry::turn_on(Entry& entry) {
  entry.standing = std::max(entry.standing, Standing::by_default);
  throw_problems(*entry.plugin);
}

void Registry::collect_general_rows() {
  for (const Entry& entry : entries_) {
    if (!entry.is_on()) continue;
    const Manifest& manifest = entry.plugin->manifest();
    if (manifest.priority > 0) entry.plugin->read_all();
    for (const Row& row : manifest.patterns)
      (row.matches_nodes() ? node_patterns_ : patterns_).push_back(&row);
    for (const Row& row : manifest.modules) modules_.push_back(&row);
    for (const Row& row : manifest.ops) {
      if (row.ops.front() == "*") fallbacks_.push_back(&row);
      if (manifest.priority > 0) overridden_.insert(row.ops.begin(), row.ops.end());
    }
  }
  for (auto* rows : {&patterns_, &node_patterns_, &modules_, &fallbacks_}) sort_best_first(*rows);
}

void Registry::read_found(Entry& entry) {
  if (entry.standing != Standing::found || entry.is_shadowed || std::exchange(entry.is_read, true))
    return;
  if (!entry.plugin) entry.plugin = std::make_unique<Plugin>(entry.folder);
  entry.plugin->read_all();
  if (entry.plugin->problems().empty()) check_plugin(*entry.plugin, *this);
  if (entry.plugin->problems().empty()) check_passes(*entry.plugin, *this);
  if (entry.plugin->problems().empty()) return;
  entry.standing = Standing::broken;
  warnings_.push_back(fmt::format("plugin '{}' is faulty, and is left out:\n  {}",
                                  entry.plugin->name(), entry.plugin->format_problems()));
}

void Registry::read_about(std::string_view op, std::string_view word) {
  const bool is_foreign = !is_built_in(op);
  for (Entry& entry : entries_) {
    if (entry.is_on()) {
      const size_t known = entry.plugin->problems().size();
      entry.plugin->read_about(op, word);
      if (entry.plugin->problems().size() > known) throw_problems(*entry.plugin);
    } else if (is_foreign) {
      read_found(entry);
    }
  }
}

const std::deque<Registry::Entry>& Registry::read_all() {
  for (Entry& entry : entries_) {
    read_found(entry);
    if (entry.plugin) entry.plugin->read_all();
  }
  return entries_;
}

bool Registry::is_built_in(std::string_view op) {
  const std::string_view space = namespace_of(op);
  return space == "onnx" || space == "opweave" || schemas_.has_namespace(space);
}

// Those that are on come first.
std::vector<const Plugin*> Registry::usable_plugins() const {
  std::vector<const Plugin*> plugins;
  for (const bool is_on : {true, false}) {
    for (const Entry& entry : entries_) {
      if (entry.is_on() == is_on && entry.is_usable()) plugins.push_back(entry.plugin.get());
    }
  }
  return plugins;
}

const std::vector<const Signature*>& Registry::overloads(std::string_view op) {
  if (const auto known = overloads_.find(op); known != overloads_.end()) return known->second;
  std::vector<const Signature*> found;
  if (op.starts_with("onnx::")) {
    if (const OnnxSchema* schema = find_onnx_schema(op.substr(6), draft_opset))
      found.push_back(&derived_signatures_.emplace_back(signature_of(*schema)));
    return overloads_.emplace(op, std::move(found)).first->second;
  }
  found = schemas_.overloads(op);
  const auto built_in_count = std::ssize(found);
  if (found.empty()) read_about(op);
  const auto known_as = [&](const Signature& signature) {
    const auto known = std::ranges::find(found, signature.name, &Signature::name);
    return known != found.end() ? known : found.insert(known, &signature);
  };
  for (const Plugin* plugin : usable_plugins()) {
    for (const Declaration* declared : plugin->manifest().declarations(op))
      known_as(declared->signature);
  }
  for (const Signature& real : real_signatures_) {
    if (without_overload(real.name) != op) continue;
    const auto known = known_as(real);
    if ((*known)->agrees_with(real)) {
      // Rows get each argument by its name, so they serve whatever the defaults are.
      Signature& merged = derived_signatures_.emplace_back(**known);
      for (size_t i = 0; i < real.parameters.size(); ++i)
        merged.parameters[i].default_value = real.parameters[i].default_value;
      *known = &merged;
    } else if (known - found.begin() >= built_in_count) {
      *known = &real;
    }
  }
  return overloads_.emplace(op, std::move(found)).first->second;
}

const Signature* Registry::signature(std::string_view op) {
  const std::vector<const Signature*>& all = overloads(without_overload(op));
  const auto found = std::ranges::find(all, op, &Signature::name);
  return found == all.end() ? nullptr : *found;
}

const Declaration* Registry::declaration(std::string_view op) {
  if (is_built_in(op) || signature(op) == nullptr) return nullptr;
  for (const Plugin* plugin : usable_plugins()) {
    if (const Declaration* declared = plugin->declaration(op)) return declared;
  }
  return nullptr;
}

void Registry::reject_stale(std::string_view op, Rows& rows) {
  const auto stale_one = [&](const Row* row) -> const Declaration* {
    const Declaration* declared = row->plugin->declaration(op);
    // A plugin in a folder was written for what others declare; one in memory, for the op itself.
    if (declared == nullptr && !row->plugin->folder().empty()) declared = declaration(op);
    return declared == nullptr || declared->signature.agrees_with(*signature(op)) ? nullptr
                                                                                  : declared;
  };
  std::vector<const Row*> deciding = rows.effects;
  if (!rows.candidates.empty()) deciding.push_back(rows.candidates[0]);
  for (const Row* row : deciding) {
    if (const Declaration* stale = stale_one(row)) stale->refuse("is " + signature(op)->text);
  }
  std::erase_if(rows.candidates, stale_one);
}

bool Registry::is_compatible(std::string_view op, int version) {
  read_about(op, std::to_string(version));
  const auto says_so = [&](const Row& row) {
    return row.compatible == version && std::ranges::count(row.ops, op) > 0;
  };
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.is_on() && std::ranges::any_of(entry.plugin->manifest().ops, says_so);
  });
}

const Registry::Rows& Registry::rows(std::string_view op) {
  if (const auto known = rows_.find(op); known != rows_.end()) return known->second;
  read_about(without_overload(op));
  Rows found;
  for (const Entry& entry : entries_) {
    if (!entry.is_usable()) continue;
    // A plugin that was merely found has a say only on its own ops.
    if (!entry.is_on() && (is_built_in(op) || entry.plugin->declaration(op) == nullptr)) continue;
    for (const Row& row : entry.plugin->manifest().ops) {
      if (std::ranges::find(row.ops, op) == row.ops.end()) continue;
      if (row.emits()) found.candidates.push_back(&row);
      found.facts |= row.facts;
      if (row.states_effects()) found.effects.push_back(&row);
    }
  }
  sort_best_first(found.candidates);
  sort_best_first(found.effects);
  reject_stale(op, found);
  return rows_.emplace(op, std::move(found)).first->second;
}

}  // namespace opweave::core
