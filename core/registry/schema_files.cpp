#include "core/registry/schema_files.hpp"

#include <algorithm>

#include "core/registry/plugin.hpp"
#include "core/registry/yaml.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {

const SchemaFiles::File& SchemaFiles::file(std::string_view name_space) {
  if (const auto found = files_.find(name_space); found != files_.end()) return found->second;
  File& file = files_[std::string(name_space)];
  // The name comes from a model, so it must not lead to another folder.
  if (name_space.find_first_of("/.") != std::string_view::npos) return file;
  const std::filesystem::path path = folder_ / (std::string(name_space) + ".yaml");
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return file;

  file.text = read_text_file(path);
  constexpr std::string_view opening = "  - \"";
  for (const std::string_view line : split(file.text, '\n')) {
    if (!line.starts_with(opening)) continue;
    file.lines.emplace_back(line.substr(opening.size(), line.find('(') - opening.size()), line);
  }
  if (!std::ranges::is_sorted(file.lines)) std::ranges::sort(file.lines);
  return file;
}

std::vector<const Signature*> SchemaFiles::overloads(std::string_view op) {
  const auto& lines = file(namespace_of(op)).lines;
  std::string chosen;
  auto line =
      std::ranges::lower_bound(lines, op, {}, [](const auto& entry) { return entry.first; });
  for (; line != lines.end() && without_overload(line->first) == op; ++line) {
    chosen.append(line->second).push_back('\n');
  }
  if (chosen.empty()) return {};
  return mapped(parse_yaml(chosen).texts(), [&](const std::string& text) -> const Signature* {
    return &parsed_.emplace_back(parse_signature(text));
  });
}

std::vector<std::string> SchemaFiles::names(std::string_view name_space) {
  return mapped(file(name_space).lines, [](const auto& line) { return std::string(line.first); });
}

bool SchemaFiles::is_autocast(std::string_view op, std::string_view device) {
  const std::string_view text = file(namespace_of(op)).text;
  const size_t key = text.rfind(device == "cpu" ? "\nautocast_cpu: [" : "\nautocast_cuda: [");
  if (key == std::string_view::npos) return false;
  const size_t start = text.find('[', key) + 1;
  return std::ranges::count(split(text.substr(start, text.find(']', start) - start), ','), op,
                            trim) > 0;
}

}  // namespace opweave::core
