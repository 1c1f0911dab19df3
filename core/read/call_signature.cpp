// What is named after the structure of the model's call: its outputs, and its inputs in guards.
#include <fmt/format.h>

#include <algorithm>

#include "core/diagnostics/error.hpp"
#include "core/read/program_reader.hpp"

namespace opweave::core {
namespace {

using Names = std::vector<std::string>;

/// Past this, a path is no help as a name, and copying it to every leaf would take quadratic time.
constexpr size_t longest_name = 1000;

/// A dict's context lists its keys, and a dataclass's starts with a list of its fields.
Names keys_in(Json context) {
  if (context.is_object()) {
    const std::optional<Json> keys = context.find("dict_context");
    return keys ? keys_in(*keys) : Names();
  }
  if (!context.is_array()) return {};
  const std::vector<Json> items = context.items();
  if (!items.empty() && items[0].is_array()) return keys_in(items[0]);
  Names keys;
  for (const Json item : items) {
    if (!item.is_string() && !item.is_int()) return {};
    keys.push_back(item.is_int() ? std::to_string(item.integer()) : std::string(item.string()));
  }
  return keys;
}

Names keys_of(Json spec, Json graph_module) {
  const std::optional<Json> context = spec.find("context");
  if (!context) return {};
  if (!context->is_string()) return keys_in(*context);
  if (spec["type"].string() == "collections.namedtuple") {
    const std::optional<Json> types = graph_module.find("treespec_namedtuple_fields");
    const std::optional<Json> type = types ? types->find(context->string()) : std::nullopt;
    return type ? keys_in((*type)["field_names"]) : Names();
  }
  try {
    return keys_in(JsonDocument(std::string(context->string())).root());
  } catch (const Error&) {
    // A registered class may write its context in any way.
    return {};
  }
}

void collect(Json spec, const std::string& path, Json graph_module, Names& names) {
  if (!spec.find("type")) return names.push_back(path);
  const std::vector<Json> children = spec["children_spec"].items();
  const Names keys = keys_of(spec, graph_module);
  const bool has_keys = keys.size() == children.size();
  for (size_t i = 0; i < children.size(); ++i) {
    std::string inner = has_keys ? keys[i] : "";
    if (!path.empty()) inner = path + "_" + (has_keys ? keys[i] : std::to_string(i));
    collect(children[i], inner.size() > longest_name ? "" : inner, graph_module, names);
  }
}

std::optional<Json> call_signature(Json graph_module) {
  const std::vector<Json> calls = graph_module["module_call_graph"].items();
  return calls.empty() ? std::nullopt : calls[0].find("signature");
}

/// A name for each leaf of the arguments, starting with the argument's own.
Names read_input_names(Json graph_module) {
  const std::optional<Json> signature = call_signature(graph_module);
  const std::optional<Json> given = signature ? signature->find("forward_arg_names") : std::nullopt;
  if (!given) return {};
  const JsonDocument document{std::string((*signature)["in_spec"].string())};
  const Names arguments = keys_in(*given);
  Names names;
  size_t next = 0;
  // The positional arguments, then those by keyword.
  for (const Json group : document.root().items().at(1)["children_spec"].items()) {
    for (const Json argument : group["children_spec"].items())
      collect(argument, next < arguments.size() ? arguments[next++] : "", graph_module, names);
  }
  return names;
}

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

Names read_output_names(Json graph_module) {
  const std::optional<Json> signature = call_signature(graph_module);
  if (!signature) return {};
  const JsonDocument document{std::string((*signature)["out_spec"].string())};
  const std::vector<Json> version_and_spec = document.root().items();
  Names names;
  if (version_and_spec.size() == 2) collect(version_and_spec[1], "", graph_module, names);
  return names;
}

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
