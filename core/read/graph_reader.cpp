#include "core/read/graph_reader.hpp"

#include <fmt/format.h>

#include "core/diagnostics/error.hpp"
#include "core/read/limits.hpp"

namespace opweave::core {
namespace {

/// `table` has the meanings of the numbers from `first` on.
template <class T>
T look_up(Json code, const char* what, int64_t first, std::initializer_list<T> table) {
  const int64_t number = code.integer();
  if (number >= first && number - first < std::ssize(table)) return table.begin()[number - first];
  throw Error(fmt::format("it uses {} number {}, which opweave does not know", what, number),
              "a newer opweave may read it");
}

std::string read_layout(Json code) {
  return look_up<const char*>(
      code, "layout", 1,
      {"sparse_coo", "sparse_csr", "sparse_csc", "sparse_bsr", "sparse_bsc", "_mkldnn", "strided"});
}

std::string read_memory_format(Json code) {
  return look_up<const char*>(
      code, "memory format", 1,
      {"contiguous_format", "channels_last", "channels_last_3d", "preserve_format"});
}

using torch::Argument;
using Kind = torch::Variable::Kind;

double read_float(Json value) {
  if (!value.is_string()) return value.number();
  if (value.string() == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (value.string() == "Infinity") return std::numeric_limits<double>::infinity();
  if (value.string() == "-Infinity") return -std::numeric_limits<double>::infinity();
  return value.number();
}

std::optional<Argument> read_literal(std::string_view kind, Json value) {
  if (kind == "as_int") {
    if (value.is_float()) return Argument{value.number()};
    return value.is_int() ? Argument{value.integer()} : Argument{value.unsigned_integer()};
  }
  if (kind == "as_float") return Argument{read_float(value)};
  if (kind == "as_bool") return Argument{value.boolean()};
  if (kind == "as_none" || kind == "as_custom_obj") return Argument{};
  if (kind == "as_string") return Argument{std::string(value.string())};
  if (kind == "as_scalar_type") return Argument{read_dtype(value)};
  if (kind == "as_layout") return Argument{read_layout(value)};
  if (kind == "as_memory_format") return Argument{read_memory_format(value)};
  if (kind == "as_device") return Argument{std::string(value["type"].string())};
  if (kind == "as_operator") return Argument{torch::op_name(value.string())};
  if (kind == "as_complex") {
    return Argument{std::complex(read_float(value["real"]), read_float(value["imag"]))};
  }
  return std::nullopt;
}

/// The kind of the items of a list, or nothing if `kind` is no list.
std::optional<std::string_view> item_kind(std::string_view kind) {
  if (kind == "as_nested_tensors") return "as_tensors";
  if (kind == "as_int_lists") return "as_ints";
  if (kind == "as_float_lists") return "as_floats";
  if (kind.ends_with('s')) return kind.substr(0, kind.size() - 1);
  return std::nullopt;
}

/// torch 2.6 wraps the one result of a region or of control flow in a list.
void unwrap_results(torch::Node& node) {
  if (node.results.size() != 1 || !node.op.starts_with("higher_order::") ||
      node.op.starts_with("higher_order::auto_functionalized")) {
    return;
  }
  if (auto* list = std::get_if<Argument::List>(&node.results[0].value)) {
    node.results = Argument::List(std::move(*list));
  }
}

}  // namespace

DType read_dtype(Json code) {
  using enum DType;
  if (code.integer() == 9)
    throw Error("it uses complex32, which ONNX does not have", "use complex64 in the model");
  if (code.integer() < 28) {
    return look_up(code, "dtype", 1,
                   {uint8, int8, int16, int32, int64, float16, float32, float64, unknown, complex64,
                    complex128, boolean, bfloat16});
  }
  return look_up(code, "dtype", 28,
                 {uint16, float8_e4m3fn, float8_e5m2, float8_e4m3fnuz, float8_e5m2fnuz,
                  float8_e8m0fnu, uint32, uint64});
}

GraphReader::GraphReader(Json graph, torch::Program& program, SizeParser& sizes)
    : graph_(graph), program_(program), sizes_(sizes) {
  // A list of tensors may name ints as well, so all tables are looked at as one.
  for (const auto& [table, kind] : {std::pair{"tensor_values", Kind::tensor},
                                    {"sym_int_values", Kind::integer},
                                    {"sym_float_values", Kind::floating},
                                    {"sym_bool_values", Kind::boolean}}) {
    const std::vector<Json::Member> records = graph.members_or_empty(table);
    names_.reserve(names_.size() + records.size());
    for (const auto& [name, record] : records) names_[name] = {kind, record};
  }
}

torch::Graph GraphReader::read() {
  torch::Graph graph;
  graph.inputs = read_arguments(graph_["inputs"], Mention::definition);
  graph.nodes = mapped(graph_["nodes"].items(), [&](Json node) { return read_node(node); });
  graph.outputs = read_arguments(graph_["outputs"], Mention::use);
  return graph;
}

std::optional<std::vector<Argument>> GraphReader::find_arguments(Json list) {
  try {
    return read_arguments(list, Mention::use);
  } catch (const Error&) {
    return std::nullopt;
  }
}

torch::Node GraphReader::read_node(Json node) {
  torch::Node result{.op = torch::op_name(node["target"].string())};
  // The arguments of Python's own functions have made-up names.
  const bool is_function = result.op.starts_with("operator::") || result.op.starts_with("python::");
  const std::vector<Json> inputs = node["inputs"].items();
  result.arguments.reserve(inputs.size());
  result.keywords.reserve(inputs.size());
  for (const Json input : inputs) {
    constexpr int64_t by_keyword = 2;
    const std::optional<Json> kind = is_function ? input.find("kind") : std::nullopt;
    const bool is_named = !is_function || (kind && kind->integer() == by_keyword);
    result.keywords.emplace_back(is_named ? input["name"].string() : "");
    result.arguments.push_back(read_argument(input["arg"], Mention::use));
  }
  const size_t first_result = program_.variables.size();
  result.results = read_arguments(node["outputs"], Mention::definition);
  unwrap_results(result);

  result.name = node.string_or_empty("name");
  if (result.name.empty() && first_result < program_.variables.size()) {
    result.name = program_.variables[first_result].name;
  }
  if (const std::optional<Json> metadata = node.find("metadata")) {
    result.stack_trace = metadata->string_or_empty("stack_trace");
    result.module_stack = metadata->string_or_empty("nn_module_stack");
  }
  return result;
}

std::vector<Argument> GraphReader::read_arguments(Json list, Mention mention) {
  return mapped(list.items(), [&](Json item) { return read_argument(item, mention); });
}

Argument GraphReader::read_argument(Json argument, Mention mention) {
  const auto [kind, value] = argument.choice();
  return read_value(kind, value, mention);
}

Argument GraphReader::read_value(std::string_view kind, Json value, Mention mention) {
  if (kind == "as_tensor") return read_name(value["name"].string(), mention);
  if (kind == "as_name") return read_name(value.string(), mention);
  if (const std::optional<std::string_view> inner = item_kind(kind))
    return {mapped(value.items(), [&](Json item) { return read_value(*inner, item, mention); })};
  if (std::optional<Argument> literal = read_literal(kind, value)) return std::move(*literal);
  if (kind.starts_with("as_sym_") || kind == "as_optional_tensor") {
    return read_argument(value, mention);
  }
  if (kind == "as_graph") {
    GraphReader inner(value["graph"], program_, sizes_);
    return {std::make_shared<const torch::Graph>(inner.read())};
  }
  if (kind == "as_string_to_argument") {
    Argument::List pairs;
    for (const auto& [key, item] : value.members()) {
      pairs.push_back({Argument::List{{std::string(key)}, read_argument(item, mention)}});
    }
    return {std::move(pairs)};
  }
  throw Error(fmt::format("it has an argument of the kind '{}', which opweave does not know", kind),
              "a newer opweave may read it");
}

Argument GraphReader::read_name(std::string_view name, Mention mention) {
  Named& named = names_[name];
  if (mention == Mention::use) {
    if (!named.id) malformed(fmt::format("'{}' is used before it is defined", name));
    return {*named.id};
  }
  if (named.id) malformed(fmt::format("'{}' is defined twice", name));
  torch::Variable variable{.name = std::string(name), .kind = named.kind};
  if (named.record && named.kind == Kind::tensor) describe_tensor(*named.record, variable);
  if (named.record && named.kind == Kind::integer) variable.size = read_size(*named.record, sizes_);
  named.id = program_.add(std::move(variable));
  return {*named.id};
}

void GraphReader::describe_tensor(Json meta, torch::Variable& variable) {
  Shape shape = read_sizes(meta["sizes"]);
  int64_t count = 1;
  for (const Size size : shape) {
    if (!size.is_static()) continue;
    if (size.value() < 0 || __builtin_mul_overflow(count, size.value(), &count)) {
      malformed(fmt::format("'{}' has impossible sizes", variable.name));
    }
  }
  Shape strides = read_sizes(meta["strides"]);
  if (strides.size() == shape.size()) {
    variable.layout = {std::move(strides), read_size(meta["storage_offset"], sizes_),
                       std::string(meta["device"]["type"].string())};
  }
  variable.type = {read_dtype(meta["dtype"]), std::move(shape)};
}

Shape GraphReader::read_sizes(Json list) {
  const std::vector<Json> items = list.items();
  if (items.size() > limits::rank) {
    throw Error(
        fmt::format("a tensor has rank {}, past the limit of {}", items.size(), limits::rank));
  }
  return mapped(items, [&](Json item) { return read_size(item, sizes_); });
}

}  // namespace opweave::core
