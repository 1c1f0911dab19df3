#include "core/registry/plugin.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <fstream>
#include <utility>

#include "core/text/strings.hpp"

namespace opweave::core {
namespace fs = std::filesystem;
namespace {

constexpr uintmax_t largest_file = uintmax_t{16} << 20;

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

// Whether a file has entries that no op's name leads to.
bool is_needed_at_once(std::string_view text) {
  const auto has = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
  return has("patterns:") || has("modules:") || has("passes:") || has("target:") || has("\"*\"") ||
         has("'*'");
}

// Cuts a list of rows into documents that each parse alone and keep their line numbers. Rows stay
// together from an anchor to its last alias. A file of any other form stays whole.
std::vector<std::string> cut_into_rows(const std::string& text) {
  constexpr size_t largest_cut = 64 << 10;
  const size_t key = text.starts_with("ops:\n") ? 0 : text.find("\nops:\n");
  if (key == std::string::npos || text.size() > largest_cut || is_needed_at_once(text))
    return {text};
  const size_t first = text.find('\n', key + 1);
  for (size_t at = first; at != std::string::npos && at + 1 < text.size();
       at = text.find('\n', at + 1)) {
    if (std::string_view(" #\n").find(text[at + 1]) == std::string_view::npos) return {text};
  }
  std::vector<std::string> parts;
  size_t start = 0;
  size_t lines = 0;
  size_t joined_until = 0;
  size_t anchor = text.find('&');
  for (size_t from = first; start < text.size();) {
    const size_t end = std::min(text.find("\n  - ", from), text.size());
    from = end + 1;
    for (; anchor < end; anchor = text.find('&', anchor + 1)) {
      const auto name = text.begin() + anchor + 1;
      const std::string alias =
          "*" + std::string(name, std::find_if_not(name, text.end(), is_name_character));
      const size_t last = alias.size() > 1 ? text.rfind(alias) : std::string::npos;
      if (last != std::string::npos) joined_until = std::max(joined_until, last);
    }
    if (end <= joined_until) continue;
    const std::string_view part = std::string_view(text).substr(start, end - start);
    parts.push_back((start == 0 ? "" : "ops:" + std::string(lines, '\n')).append(part));
    lines += static_cast<size_t>(std::ranges::count(part, '\n'));
    start = end;
  }
  return parts;
}

}  // namespace

std::string read_text_file(const fs::path& path) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) throw Error(fmt::format("cannot read {}: {}", path.string(), error.message()));
  if (size > largest_file) throw Error(path.string() + " is larger than the limit of 16 MiB");
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary)
           .read(text.data(), static_cast<std::streamsize>(size))) {
    throw Error("cannot read " + path.string());
  }
  return text;
}

Plugin::Plugin(fs::path folder) : folder_(std::move(folder)) {
  manifest_.name = folder_.filename().string();
  try {
    parse(read_text_file(folder_ / manifest_file), manifest_file);
  } catch (const Error& error) {
    problems_.push_back({{manifest_file, 1}, error.what()});
  }
  for (const auto& [pattern, place] : manifest_.includes) {
    try {
      include(pattern, place);
    } catch (const Error& error) {
      problems_.push_back({place, error.what()});
    }
  }
  if (!manifest_.target) return;
  Target& target = *manifest_.target;
  target.name = manifest_.name;
  if (!target.base.empty() && target.allow) target.added = *std::exchange(target.allow, {});
}

Plugin::Plugin(const MemoryPlugin& plugin) : load_(plugin.load) {
  parse(plugin.manifest, manifest_file);
}

void Plugin::include(const std::string& pattern, const ManifestLine& place) {
  const fs::path relative = fs::path(pattern).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == "..") {
    throw Error("'" + pattern + "' is outside the plugin's folder");
  }
  std::set<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder_ / relative.parent_path(), ignored)) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with('.') && matches_glob(relative.filename().string(), name)) {
      names.insert((relative.parent_path() / name).generic_string());
    }
  }
  if (names.empty()) problems_.push_back({place, "no file matches '" + pattern + "'"});
  for (const std::string& name : names) {
    if (name == manifest_file || std::ranges::count(files_, name, &File::name) > 0) continue;
    for (std::string& text : cut_into_rows(read_text_file(folder_ / name))) {
      File& file = files_.emplace_back(name, std::move(text));
      if (is_needed_at_once(file.text)) parse(file);
    }
  }
}

void Plugin::parse(const std::string& text, const std::string& file) {
  parse_manifest(text, file, manifest_, problems_);
  for (std::deque<Row>* rows : {&manifest_.ops, &manifest_.patterns, &manifest_.modules}) {
    for (auto row = rows->rbegin(); row != rows->rend() && row->plugin == nullptr; ++row)
      row->plugin = this;
  }
  for (Declaration& each : manifest_.signatures) each.plugin = this;
  for (Pass& pass : manifest_.passes) {
    pass.plugin = this;
    for (std::deque<Row>* rows : {&pass.ops, &pass.patterns}) {
      for (Row& row : *rows) row.plugin = this;
    }
  }
}

void Plugin::yield_to(const Plugin& other) {
  // Above 0 a row overrides a node, and it must go on doing so.
  const int below = other.manifest_.priority - 1;
  if (below > 0) manifest_.priority = std::min(manifest_.priority, below);
}

void Plugin::parse(File& file) {
  if (!std::exchange(file.is_parsed, true)) parse(file.text, file.name);
}

void Plugin::read_all() {
  for (File& file : files_) parse(file);
}

// Parsing YAML is most of what starting costs, while finding `space::name` in text is nearly free.
void Plugin::index_mentions() {
  mentions_.emplace();
  for (File& file : files_) {
    const std::string_view text = file.text;
    for (size_t at = text.find("::"); at != std::string_view::npos; at = text.find("::", at + 2)) {
      size_t start = at;
      size_t end = at + 2;
      while (start > 0 && is_name_character(text[start - 1])) --start;
      while (end < text.size() && is_name_character(text[end])) ++end;
      const std::string_view op = text.substr(start, end - start);
      const bool is_node_in_formula = op.starts_with("onnx::") && text.substr(end).starts_with('(');
      if (!is_node_in_formula) mentions_->emplace(op, &file);
    }
  }
}

void Plugin::read_about(std::string_view op, std::string_view word) {
  if (!mentions_) index_mentions();
  const auto [first, last] = mentions_->equal_range(op);
  for (auto entry = first; entry != last; ++entry) {
    if (entry->second->text.find(word) != std::string::npos) parse(*entry->second);
  }
}

const Declaration* Plugin::declaration(std::string_view op) const {
  for (const Declaration* each : manifest_.declarations(without_overload(op))) {
    if (each->signature.name == op) return each;
  }
  return nullptr;
}

void Declaration::refuse(const std::string& truth) const {
  throw Error(fmt::format("plugin '{}' has a stale signature:\n  {} declares {}\n  but the op {}",
                          plugin->name(), (plugin->folder() / place.format()).string(),
                          signature.text, truth),
              "copy the signature from the op's `_schema`, and make the rows fit it");
}

std::string Plugin::format_problems() const {
  const auto lines = mapped(problems_, [&](const ManifestProblem& problem) {
    return (folder_ / problem.place.format()).string() + ": " + problem.message;
  });
  return fmt::to_string(fmt::join(lines, "\n  "));
}

const Translation& Plugin::translation(const std::string& name) const {
  if (!has_library()) {
    throw Error(
        fmt::format("plugin '{}' names the function '{}' but no 'library'", this->name(), name));
  }
  const auto found = translations_->find(name);
  if (found != translations_->end()) return found->second;
  const auto known = mapped(*translations_, &Translations::value_type::first);
  throw Error(fmt::format("the library of plugin '{}' registers no function '{}'{}", this->name(),
                          name, suggestion(name, known)));
}

}  // namespace opweave::core
