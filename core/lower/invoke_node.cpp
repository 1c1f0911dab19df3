// Turns the arguments of a call into a node's inputs and attributes.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/build/promotion.hpp"
#include "core/emit/conversions.hpp"
#include "core/lower/invoke.hpp"

namespace opweave::core {
namespace {

using Kind = Value::Kind;
using AttributeKind = OnnxSchema::AttributeSpec::Kind;
constexpr size_t most_outputs = size_t{1} << 16;

bool holds_tensor(const Value& value) {
  return value.is_tensor() || value.kind() == Kind::sequence;
}

// The dtype for a number or a list of numbers that is given as an input.
DType literal_dtype(const Emitter& emitter, const OnnxSchema* schema, const Values& inputs,
                    size_t position) {
  const OnnxSchema::Formal* formal = schema != nullptr ? schema->input(position) : nullptr;
  const Values numbers = inputs[position].flattened();
  if (inputs[position].kind() == Kind::string) return DType::string;
  const DType own = numbers.empty() ? DType::int64 : result_type(numbers, emitter.model());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!holds_tensor(inputs[i])) continue;
    const DType dtype = dtype_of(inputs[i], emitter.model());
    const bool is_tied = formal != nullptr && !formal->type_variable.empty() &&
                         schema->input(i) != nullptr &&
                         schema->input(i)->type_variable == formal->type_variable;
    // A float beside a float tensor keeps that tensor's precision, as Pow's exponent must.
    const bool is_alike =
        is_floating(own) && is_floating(dtype) && (formal == nullptr || formal->accepts(dtype));
    if (is_tied || (is_alike && (formal == nullptr || schema->op == "Pow"))) return dtype;
  }
  if (formal == nullptr) return own;
  if (formal->type_variable.empty() && inputs[position].is_number())
    return dtype_of(inputs[position], emitter.model());
  Values tied;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (schema->input(i) != nullptr && schema->input(i)->type_variable == formal->type_variable &&
        !inputs[i].is_list()) {
      tied.push_back(inputs[i]);
    }
  }
  const DType common = inputs[position].is_list() || formal->type_variable.empty()
                           ? own
                           : result_type(tied, emitter.model());
  for (const DType dtype : {common, DType::float32, DType::int64}) {
    if (formal->accepts(dtype)) return dtype;
  }
  return static_cast<DType>(std::countr_zero(formal->tensor_dtypes));
}

std::vector<TensorId> make_inputs(Emitter& emitter, const OnnxSchema* schema, const Values& given) {
  Values inputs;
  for (const Value& value : given) {
    const OnnxSchema::Formal* formal = schema != nullptr ? schema->input(inputs.size()) : nullptr;
    const bool spreads =
        value.is_list() && (schema != nullptr ? formal != nullptr && formal->is_variadic &&
                                                    inputs.size() + 1 == schema->inputs.size()
                                              : std::ranges::any_of(value.items(), holds_tensor));
    if (spreads) {
      inputs.insert(inputs.end(), value.items().begin(), value.items().end());
    } else {
      inputs.push_back(value);
    }
  }
  std::vector<TensorId> tensors;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& value = inputs[i];
    if (value.kind() == Kind::complex_tensor && schema != nullptr)
      throw Declined("ONNX's ops take no complex tensors");
    if (value.is_none()) {
      tensors.push_back(no_tensor);
    } else {
      tensors.push_back(to_boundary(
          emitter, holds_tensor(value)
                       ? value
                       : to_tensor(emitter, value, literal_dtype(emitter, schema, inputs, i))));
    }
  }
  return tensors;
}

AttributeKind natural_kind(const Value& value) {
  const Values leaves = value.flattened();
  const auto has = [&](Kind kind) { return std::ranges::count(leaves, kind, &Value::kind) > 0; };
  if (value.kind() == Kind::subgraph) return AttributeKind::graph;
  if (value.is_tensor()) return AttributeKind::tensor;
  if (has(Kind::string)) return value.is_list() ? AttributeKind::strings : AttributeKind::string;
  if (has(Kind::floating)) return value.is_list() ? AttributeKind::reals : AttributeKind::real;
  return value.is_list() ? AttributeKind::integers : AttributeKind::integer;
}

std::optional<Attribute::Value> make_attribute(Emitter& emitter, const Value& value,
                                               AttributeKind kind) {
  if (kind == AttributeKind::graph) {
    return value.kind() == Kind::subgraph ? std::optional<Attribute::Value>(value.finished_graph())
                                          : std::nullopt;
  }
  if (kind == AttributeKind::tensor) {
    const bool is_constant =
        value.kind() == Kind::tensor && emitter.builder().constant(value.tensor()) != nullptr;
    return is_constant ? std::optional<Attribute::Value>(emitter.model()[value.tensor()].data)
                       : std::nullopt;
  }
  std::vector<int64_t> ints;
  std::vector<float> reals;
  std::vector<std::string> strings;
  const Values items =
      (value.is_tensor() ? contents_of(emitter.builder(), value) : value).flattened();
  for (const Value& item : items) {
    const bool is_whole =
        item.kind() == Kind::dtype || (item.is_constant_number() && item.kind() <= Kind::integer);
    if (is_whole) ints.push_back(item.size().value());
    if (item.is_constant_number() && item.kind() != Kind::complex_number)
      reals.push_back(static_cast<float>(item.number().real()));
    if (item.kind() == Kind::string) strings.push_back(item.text());
  }
  const auto pick = [&](const auto& all, bool is_list) -> std::optional<Attribute::Value> {
    if (all.size() != items.size() || (!is_list && all.size() != 1)) return std::nullopt;
    return is_list ? Attribute::Value(all) : Attribute::Value(all[0]);
  };
  if (kind == AttributeKind::integer || kind == AttributeKind::integers)
    return pick(ints, kind == AttributeKind::integers);
  if (kind == AttributeKind::real || kind == AttributeKind::reals)
    return pick(reals, kind == AttributeKind::reals);
  return pick(strings, kind == AttributeKind::strings);
}

void add_attribute(Emitter& emitter, const OnnxSchema* schema, Node& node, std::string_view name,
                   const Value& value) {
  if (value.is_none()) return;
  const OnnxSchema::AttributeSpec* spec = schema != nullptr ? schema->attribute(name) : nullptr;
  if (schema != nullptr && spec == nullptr)
    throw Declined(fmt::format("{} has no attribute '{}'", node.op, name));
  auto attribute =
      make_attribute(emitter, value, spec != nullptr ? spec->kind : natural_kind(value));
  if (!attribute) {
    throw Declined(fmt::format("the attribute '{}' of {} needs a constant of its type, not {}",
                               name, node.op, emitter.describe(value)));
  }
  node.attributes.push_back({std::string(name), std::move(*attribute)});
}

// If and Loop have as many outputs as their subgraphs say.
size_t fewest_outputs(const OnnxSchema* schema, const Node& node) {
  if (schema == nullptr) return 1;
  size_t count = std::max<size_t>(schema->min_outputs, 1);
  for_each_subgraph(node, [&](const Graph& graph) {
    count = graph.outputs.size() - (node.op == "Loop" ? 1 : 0);
  });
  return count;
}

}  // namespace

Value invoke_node(Emitter& emitter, std::string_view domain, std::string_view op,
                  const Invocation& invocation) {
  const int opset = invocation.is_exact ? emitter.model().opset : draft_opset;
  const OnnxSchema* schema = domain.empty() ? find_onnx_schema(op, opset) : nullptr;
  if (domain.empty() && schema == nullptr)
    throw Declined(fmt::format("opset {} has no {}", opset, op));

  Node node{.domain = std::string(domain), .op = std::string(op)};
  Values inputs;
  const Arguments& arguments = invocation.arguments;
  for (size_t i = 0; i < arguments.values.size(); ++i) {
    if (arguments.keyword(i).empty()) {
      inputs.push_back(arguments.values[i]);
    } else {
      add_attribute(emitter, schema, node, arguments.keyword(i), arguments.values[i]);
    }
  }
  std::ranges::sort(node.attributes, {}, &Attribute::name);
  node.inputs = make_inputs(emitter, schema, inputs);
  const size_t count =
      invocation.output_count > 0 ? invocation.output_count : fewest_outputs(schema, node);
  if (count == 0 || count > most_outputs)
    throw Declined(fmt::format("a node cannot have {} outputs", count));
  node.outputs.assign(count, no_tensor);

  if (invocation.is_exact) node.spelling = Spelling::exact;
  const Values outputs = mapped(emitter.emit(std::move(node)),
                                [&](TensorId id) { return value_in(emitter.model(), id); });
  return invocation.output_count == 0 && outputs.size() == 1 ? outputs[0] : outputs;
}

}  // namespace opweave::core
