#include "core/read/guards.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/read/output_names.hpp"

namespace opweave::core {
namespace {

/// Reads what follows the `L` of `L['x'][0].field`, as the name "x_0_field".
std::string read_path(const std::string& guard, size_t& at) {
  std::string path;
  while (at < guard.size() && (guard[at] == '[' || guard[at] == '.')) {
    const bool is_field = guard[at] == '.';
    const bool is_quoted = !is_field && (guard[at + 1] == '\'' || guard[at + 1] == '"');
    const size_t start = at + (is_quoted ? 2 : 1);
    const size_t end =
        std::min(guard.size(), is_quoted ? guard.find(std::string{guard[at + 1], ']'}, start)
                                         : guard.find_first_of(is_field ? ".[(), " : "]", start));
    if (is_field && guard[end] == '(') break;
    path += (path.empty() ? "" : "_") + guard.substr(start, end - start);
    at = std::min(guard.size(), end + (is_field ? 0 : start - at));
  }
  return path;
}

}  // namespace

std::vector<std::string> read_guards(Json root, const std::vector<size_t>& positions) {
  const std::optional<Json> code = root.find("guards_code");
  if (!code || code->items().empty()) return {};
  const std::vector<std::string> names = read_input_names(root["graph_module"]);
  std::map<std::string, size_t> inputs;
  for (size_t i = 0; i < std::min(names.size(), positions.size()); ++i) {
    inputs[names[i]] = positions[i];
    // A program that was captured again knows its inputs only by number.
    for (const char* all : {"args", "flat_args"})
      inputs.emplace(fmt::format("{}_{}", all, i), positions[i]);
  }
  std::vector<std::string> guards;
  for (const Json item : code->items()) {
    const std::string given(item.string());
    std::string& guard = guards.emplace_back();
    for (size_t at = 0; at < given.size();) {
      const size_t start = std::min(given.find("L[", at), given.size());
      guard += given.substr(at, start - at);
      if (start == given.size()) break;
      at = start + 1;
      const std::string path = read_path(given, at);
      // What **kwargs collects has its key alone for a name.
      auto found = inputs.find(path);
      if (found == inputs.end()) found = inputs.find(path.substr(path.find('_') + 1));
      guard += found == inputs.end() ? given.substr(start, at - start)
                                     : fmt::format("inputs[{}]", found->second);
    }
  }
  return guards;
}

}  // namespace opweave::core
