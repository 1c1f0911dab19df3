#include "core/build/infer.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "core/build/shape_rule.hpp"
#include "core/diagnostics/error.hpp"

namespace opweave::core {
namespace {

const ShapeRules& shape_rules() {
  static const ShapeRules rules = [] {
    ShapeRules all;
    add_arithmetic_rules(all);
    add_layout_rules(all);
    add_window_rules(all);
    return all;
  }();
  return rules;
}

// What the definition's type constraints alone say of an output.
DType constrained_dtype(const OnnxSchema& schema, const Node& node, const Model& model,
                        size_t position) {
  const OnnxSchema::Formal* output = schema.output(position);
  if (output == nullptr) throw Declined(fmt::format("{} has no output {}", node.op, position));
  if (node.op == "Cast") return static_cast<DType>(node.attribute_or<int64_t>("to", 0));
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] != no_tensor && schema.input(i)->type_variable == output->type_variable) {
      return model[node.inputs[i]].type.dtype;
    }
  }
  const bool is_forced = std::has_single_bit(output->tensor_dtypes) && output->sequence_dtypes == 0;
  return is_forced ? static_cast<DType>(std::countr_zero(output->tensor_dtypes)) : DType::unknown;
}

void check_inputs(const OnnxSchema& schema, const Node& node, const Model& model) {
  for (size_t i = 0; i < std::max(node.inputs.size(), schema.inputs.size()); ++i) {
    const OnnxSchema::Formal* formal = schema.input(i);
    if (formal == nullptr) throw Declined(node.op + " is given too many inputs");
    if (i >= node.inputs.size() || node.inputs[i] == no_tensor) {
      if (formal->is_optional || (formal->is_variadic && formal->type_variable.empty())) continue;
      throw Declined(fmt::format("{} needs its input '{}'", node.op, formal->name));
    }
    const DType dtype = model[node.inputs[i]].type.dtype;
    if (dtype == DType::unknown) {
      throw Declined("an input of " + node.op + " has no known dtype",
                     "state it with Value::with_type");
    }
    for (size_t j = 0; j < std::min(i, schema.inputs.size()); ++j) {
      if (node.inputs[j] == no_tensor || formal->type_variable.empty() ||
          schema.input(j)->type_variable != formal->type_variable) {
        continue;
      }
      if (const DType other = model[node.inputs[j]].type.dtype; other != dtype) {
        throw Declined(fmt::format("{} is given both {} and {}", node.op, dtype_name(other),
                                   dtype_name(dtype)));
      }
    }
  }
}

std::optional<Shapes> apply_rule(const RuleInput& in) {
  const auto rule = shape_rules().find(in.node.op);
  if (rule == shape_rules().end()) return std::nullopt;
  try {
    return rule->second(in);
  } catch (const NotKnown&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<Type> infer_types(const OnnxSchema& schema, const Node& node, Builder& builder) {
  check_inputs(schema, node, builder.model());
  const RuleInput in{node, builder};
  if (node.op == "If") return infer_if(in);
  if (node.op == "Loop") return infer_loop(in);
  const auto shapes = node.spelling != Spelling::exact ? apply_rule(in) : std::nullopt;
  std::vector<Type> types;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    types.push_back({constrained_dtype(schema, node, builder.model(), i)});
  }
  if (!shapes || std::ranges::count(types, DType::unknown, &Type::dtype) > 0) {
    std::vector<Type> inferred = infer_with_onnx(schema, node, builder.model());
    for (size_t i = 0; i < types.size(); ++i) {
      if (inferred[i].dtype != DType::unknown) types[i] = std::move(inferred[i]);
    }
  }
  for (size_t i = 0; shapes && i < types.size(); ++i)
    types[i].shape = (*shapes)[std::min(i, shapes->size() - 1)];
  return types;
}

Shape RuleInput::shape(size_t input) const {
  if (!has(input)) throw NotKnown();
  const Type& type = builder.type(node.inputs[input]);
  if (!type.shape || type.is_sequence) throw NotKnown();
  return *type.shape;
}

Shape RuleInput::contents(size_t input, Range range) const {
  constexpr int64_t longest = 64;
  const Shape outline = shape(input);
  if (auto known = builder.contents(node.inputs[input])) return std::move(*known);
  const Size length = outline.empty() ? 1 : outline[0];
  if (!length.is_static() || length.value() > longest) throw NotKnown();
  Shape unknown;
  while (std::ssize(unknown) < length.value()) unknown.push_back(sizes.unknown(range));
  return unknown;
}

std::vector<int64_t> RuleInput::ints(size_t input) const {
  auto values = Type{.shape = contents(input)}.static_shape();
  if (!values) throw NotKnown();
  return std::move(*values);
}

std::vector<size_t> RuleInput::axes(size_t input, size_t rank) const {
  if (has(input)) return mapped(ints(input), [&](int64_t axis) { return wrap(axis, rank); });
  std::vector<size_t> all;
  while (all.size() < rank) all.push_back(all.size());
  return all;
}

std::vector<int64_t> RuleInput::integers(std::string_view name, size_t count,
                                         int64_t otherwise) const {
  std::vector<int64_t> values = node.attribute_or(name, std::vector<int64_t>(count, otherwise));
  require(values.size() == count, "an attribute of the wrong length");
  return values;
}

void RuleInput::require(bool condition, const char* what) const {
  if (condition) return;
  const auto inputs = mapped(node.inputs, [&](TensorId id) {
    return id == no_tensor ? "None" : format(builder.type(id), sizes);
  });
  throw Declined(fmt::format("{}({}) is given {}", node.op, fmt::join(inputs, ", "), what));
}

size_t RuleInput::wrap(int64_t axis, size_t rank) const {
  const auto count = static_cast<int64_t>(rank);
  require(axis >= -count && axis < count, "an axis that is out of range");
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

Shape RuleInput::broadcast(const Shape& a, const Shape& b) const {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape result = a;
  for (size_t i = 0; i < b.size(); ++i) {
    Size& size = result[a.size() - b.size() + i];
    if (size == b[i] || b[i] == 1) continue;
    if (size == 1 || (b[i].is_static() && !size.is_static())) {
      size = b[i];
    } else if (size.is_static()) {
      require(!b[i].is_static(), "shapes that do not broadcast");
    } else {
      size = sizes.unknown(
          {std::max<int64_t>(0, std::min(sizes.range(size).lowest, sizes.range(b[i]).lowest))});
    }
  }
  return result;
}

}  // namespace opweave::core
