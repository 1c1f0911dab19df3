// Gathers what a program's JSON says of its symbols.
#include <unordered_set>

#include "core/read/program_reader.hpp"

namespace opweave::core {
namespace {

std::optional<int64_t> read_hint(Json expression) {
  const std::optional<Json> hint = expression.find("hint");
  const std::optional<Json> value = hint ? hint->find("as_int") : std::nullopt;
  return value && value->is_int() ? std::optional(value->integer()) : std::nullopt;
}

Range read_range(Json constraint) {
  Range range;
  const std::optional<Json> lowest = constraint.find("min_val");
  const std::optional<Json> highest = constraint.find("max_val");
  if (lowest && lowest->is_int()) range.lowest = lowest->integer();
  if (highest && highest->is_int()) range.highest = highest->integer();
  if (range.lowest > range.highest) malformed("the range of a size is empty");
  return range;
}

/// The sizes of the graph's input tensors, and its input ints.
std::vector<Json> input_sizes(Json graph) {
  std::unordered_set<std::string_view> names;
  for (const Json input : graph["inputs"].items()) {
    const auto [kind, value] = input.choice();
    if (kind == "as_tensor") names.insert(value["name"].string());
    if (kind == "as_sym_int") names.insert(value.string_or_empty("as_name"));
  }
  std::vector<Json> sizes;
  for (const auto& [name, meta] : graph.members_or_empty("tensor_values")) {
    if (!names.contains(name)) continue;
    for (const Json size : meta["sizes"].items()) sizes.push_back(size);
  }
  for (const auto& [name, size] : graph.members_or_empty("sym_int_values")) {
    if (names.contains(name)) sizes.push_back(size);
  }
  return sizes;
}

/// The `x` for which a size of the form `a*x + b` has the given value.
std::optional<int64_t> solve(const Sizes& sizes, Size size, int64_t value) {
  const Sizes::Polynomial& terms = sizes.terms(size);
  const int64_t offset = terms.size() == 2 ? terms[0].coefficient : 0;
  if (!sizes.linear_symbol(size) || terms.back().coefficient <= 0 ||
      __builtin_sub_overflow(value, offset, &value))
    return {};
  return value / terms.back().coefficient;
}

}  // namespace

Size read_size(Json size, SizeParser& parser) {
  const auto [kind, value] = size.choice();
  if (kind == "as_int") return value.integer();
  return parser.parse(value["expr_str"].string(), read_hint(value));
}

SymbolTable read_symbols(Json program) {
  SymbolTable symbols;
  for (const auto& [name, constraint] : program.members_or_empty("range_constraints")) {
    symbols[std::string(name)].range = read_range(constraint);
  }
  // A symbol gets its facts when it is made, so they are worked out in a table apart.
  Sizes scratch;
  SizeParser parser(scratch);
  for (const Json recorded : input_sizes(program["graph_module"]["graph"])) {
    const Size size = read_size(recorded, parser);
    if (size.is_static()) continue;
    const std::optional<int64_t> hint = read_hint(recorded.choice().second);
    for (const uint32_t id : scratch.symbols(size)) {
      const std::string& name = scratch.atom(id).name;
      if (name.starts_with(opaque_size_prefix)) continue;
      SymbolFacts& facts =
          symbols.try_emplace(name, SymbolFacts{.range = non_negative}).first->second;
      facts.origin = Sizes::Origin::input;
      if (hint && !facts.hint) facts.hint = solve(scratch, size, *hint);
    }
  }
  return symbols;
}

}  // namespace opweave::core
