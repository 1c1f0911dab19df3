// `ops`, and `plugin list`, `check` and `new`.
#include <fmt/ranges.h>

#include <boost/algorithm/string.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "core/cli/commands.hpp"
#include "core/lower/invoke.hpp"
#include "core/registry/registry.hpp"

namespace opweave::cli {
namespace {

namespace fs = std::filesystem;
using core::Registry;

void print_warnings(const Registry& registry) {
  for (const std::string& warning : registry.warnings()) say(stderr, "warning: " + warning + "\n");
}

/// As it would be asked for with all its defaults, and what it does.
std::string describe(const core::Pass& pass) {
  const auto options = core::mapped(pass.options, [](const core::PassOption& option) {
    const core::Value& value = option.default_value;
    return option.name + "=" +
           (value.is_number() ? boost::to_lower_copy(format(value, core::Model())) : value.text());
  });
  return fmt::format("pass {}{}{}{}{}{}", pass.name, options.empty() ? "" : ":",
                     fmt::join(options, ","), pass.is_lossy ? " (lossy)" : "",
                     pass.description.empty() ? "" : "  ", pass.description);
}

/// Its base and its passes may be any plugin's, so only loading it shows whether they exist.
void check_as_target(core::Plugin& plugin, core::Options options) {
  const core::Target& target = *plugin.manifest().target;
  if (target.base.empty() && target.passes.empty()) return;
  options.target = fs::absolute(plugin.folder() / core::manifest_file).string();
  try {
    const Registry loaded(options);
  } catch (const core::Error& error) {
    plugin.add_problem({target.place, error.what()});
  }
}

}  // namespace

int list_ops(const core::Options& options, const std::string& pattern, bool as_json) {
  Registry registry(options);
  const int opset =
      options.opset.value_or(registry.target().opset.value_or(registry.defaults().opset));
  const std::string wanted =
      boost::to_lower_copy(pattern.find('*') == std::string::npos ? "*" + pattern + "*" : pattern);
  std::set<std::string> names;
  for (const Registry::Entry& entry : registry.read_all()) {
    if (!entry.is_usable()) continue;
    for (const core::Row& row : entry.plugin->manifest().ops)
      names.insert(row.ops.begin(), row.ops.end());
  }
  boost::json::array listed;
  for (const std::string& name : names) {
    const std::string lowered = boost::to_lower_copy(name);
    if (!core::matches_glob(wanted, lowered) && !core::matches_glob("*::" + wanted, lowered))
      continue;
    // Rewrites of ONNX's own ops are listed only when they are asked for.
    if (name == "*" || (name.starts_with("onnx::") && !pattern.starts_with("onnx"))) continue;
    std::vector<std::string> plugins;
    for (const core::Row* row : registry.rows(name).candidates) {
      if (row->covers(opset) && std::ranges::count(plugins, row->plugin->name()) == 0)
        plugins.push_back(row->plugin->name());
    }
    if (plugins.empty()) continue;
    listed.push_back(boost::json::object{
        {"op", name}, {"plugins", boost::json::array(plugins.begin(), plugins.end())}});
    if (!as_json) fmt::print("{:<56} {}\n", core::printable(name), fmt::join(plugins, ", "));
  }
  if (as_json) fmt::print("{}\n", boost::json::serialize(listed));
  print_warnings(registry);
  return done;
}

int list_plugins(const core::Options& options) {
  Registry registry(options);
  for (const Registry::Entry& entry : registry.read_all()) {
    const core::Manifest& manifest = entry.plugin->manifest();
    const char* role = manifest.target ? "target" : "found";
    if (entry.is_on()) role = "default";
    if (entry.standing == Registry::Standing::broken) role = "faulty";
    say(stdout, fmt::format("{:<16} {:<8} {:<8} {}\n{:<34} {}\n", manifest.name, manifest.version,
                            role, manifest.description, "", entry.folder.string()));
    for (const core::Pass& pass : manifest.passes)
      say(stdout, fmt::format("{:<34} {}\n", "", describe(pass)));
  }
  print_warnings(registry);
  return done;
}

int check_plugin(const core::Options& options, const fs::path& folder) {
  const fs::path root = folder.filename() == core::manifest_file ? folder.parent_path() : folder;
  if (!fs::exists(root / core::manifest_file))
    throw core::Error(fmt::format("there is no {} in '{}'", core::manifest_file, root.string()));
  Registry registry(options);
  core::Plugin plugin(root);
  plugin.read_all();
  core::check_plugin(plugin, registry, &core::host_table());
  core::check_passes(plugin, registry, &core::host_table());
  if (plugin.problems().empty() && plugin.manifest().target) check_as_target(plugin, options);
  for (const core::ManifestProblem& problem : plugin.problems()) {
    say(stderr,
        fmt::format("{}: error: {}\n", (root / problem.place.format()).string(), problem.message));
  }
  if (!plugin.problems().empty()) return faulty;
  const core::Manifest& manifest = plugin.manifest();
  fmt::print("plugin '{}' is sound: rows {}, patterns {}, modules {}{}{}\n", plugin.name(),
             manifest.ops.size(), manifest.patterns.size(), manifest.modules.size(),
             manifest.passes.empty() ? "" : fmt::format(", passes {}", manifest.passes.size()),
             manifest.target ? ", and a target" : "");
  return done;
}

int new_plugin(const core::Options& options, const fs::path& folder) {
  constexpr std::string_view placeholder = "my_plugin";
  const std::string name = boost::to_lower_copy(boost::replace_all_copy(
      fs::weakly_canonical(fs::absolute(folder) / "x").parent_path().filename().string(), "-",
      "_"));
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      !std::ranges::all_of(name, is_plain)) {
    throw core::Error(
        "'" + name + "' cannot name a plugin",
        "start the folder's name with a letter, and use only letters, digits, '_' and '-'");
  }
  if (fs::exists(options.prefix / "share/opweave/plugins" / name) || name == "onnx" ||
      Registry(options).schemas().has_namespace(name)) {
    throw core::Error("the name '" + name + "' is taken");
  }
  if (fs::exists(folder) && !fs::is_empty(folder))
    throw core::Error("'" + folder.string() + "' is not empty");
  const fs::path source = options.prefix / "share/opweave/template";
  for (const fs::directory_entry& item : fs::recursive_directory_iterator(source)) {
    if (!item.is_regular_file() || item.path().parent_path().filename() == "__pycache__") continue;
    const fs::path path =
        folder /
        boost::replace_all_copy(item.path().lexically_relative(source).string(), placeholder, name);
    fs::create_directories(path.parent_path());
    core::write_text_file(
        path, boost::replace_all_copy(core::read_text_file(item.path()), placeholder, name));
  }
  fmt::print("made plugin '{}' in {}; its README.md says how to build, test and install it\n", name,
             core::printable(folder.string()));
  return done;
}

}  // namespace opweave::cli
