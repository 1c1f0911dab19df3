#include "core/fit/legality.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "core/emit/conversions.hpp"
#include "core/evaluate/evaluate.hpp"
#include "core/lower/arguments.hpp"
#include "core/lower/node_call.hpp"

namespace opweave::core {
namespace {

constexpr int first_opset_with_negative_axes = 11;

// What a target's condition means by `name`; None if the node has no such thing.
Value part_of(Builder& builder, const OnnxSchema& schema, const Node& node, const Types& outputs,
              const std::string& name) {
  std::optional<size_t> position = position_in_name(name);
  if (position && name.starts_with("output"))
    return *position < outputs.size() ? Value(outputs[*position].dtype) : Value();
  if (const auto input = std::ranges::find(schema.inputs, name, &OnnxSchema::Formal::name);
      input != schema.inputs.end()) {
    position = input - schema.inputs.begin();
  }
  if (position) return input_at(builder, node, *position);
  if (const auto given = std::ranges::find(node.attributes, name, &Attribute::name);
      given != node.attributes.end()) {
    return value_of_attribute(builder, given->value);
  }
  // A convolution may leave its kernel's shape to its weight.
  if (name == "kernel_shape" && node.inputs.size() > 1) {
    const std::optional<Shape>& weight = builder.model()[node.inputs[1]].type.shape;
    if (weight && weight->size() > 2) return Shape(weight->begin() + 2, weight->end());
  }
  const OnnxSchema::AttributeSpec* spec = schema.attribute(name);
  return spec != nullptr && spec->default_value ? value_of(*spec->default_value) : Value();
}

/// The rank that a node's `axis` or `axes` counts in; 0 if the name is another, or that is unknown.
int64_t rank_for_axis(const Builder& builder, const Node& node, const std::string& name) {
  const bool counts_in_input =
      node.op != "Unsqueeze" && node.op != "OneHot" && node.op != "Flatten";
  if ((name != "axis" && name != "axes") || !counts_in_input || node.inputs.empty()) return 0;
  return std::ssize(builder.type(node.inputs[0]).shape.value_or(Shape{}));
}

/// Holds axes against a condition, counting them from the end wherever the condition does.
bool holds_of_axes(const Builder& builder, Condition condition, const Value& axes, int64_t rank) {
  const std::vector<Condition> choices = std::exchange(condition.any_of, {});
  const auto negated = std::exchange(condition.negated, {});
  const auto is_met = [&](const Condition& each) {
    return holds_of_axes(builder, each, axes, rank);
  };
  if ((negated && is_met(*negated)) || (!choices.empty() && std::ranges::none_of(choices, is_met)))
    return false;
  const bool counts_from_end = condition.min.value_or(0) < 0 || condition.max.value_or(0) < 0 ||
                               std::ranges::any_of(
                                   condition.equals.value_or(Value()).flattened(),
                                   [](const Value& each) { return each.number().real() < 0; });
  return holds(builder, condition, map_leaves(axes, [&](const Value& axis) -> Value {
                 const int64_t from_start = (axis.size().value() + rank) % rank;
                 return Size(counts_from_end ? from_start - rank : from_start);
               }));
}

bool meets_limit(const Builder& builder, const Node& node, const std::string& name,
                 const Condition& condition, const Value& value) {
  const bool is_about_absence =
      condition.negated && condition.negated->equals && condition.negated->equals->is_none();
  if (value.is_none() && !is_about_absence) return true;
  const int64_t rank = rank_for_axis(builder, node, name);
  const Value axes = rank > 0 && value.is_tensor() ? contents_of(builder, value) : value;
  if (rank == 0 || !std::ranges::all_of(axes.flattened(), &Value::is_constant_int))
    return holds(builder, condition, value);
  return holds_of_axes(builder, condition, axes, rank);
}

Obstacle find_schema_obstacle(const Model& model, const OnnxSchema& schema, const Node& node,
                              const Types& outputs) {
  const auto at_opset = [&](const std::string& problem) {
    return Hindrance{fmt::format("{} of opset {} {}", node.op, model.opset, problem)};
  };
  const auto check_type = [&](const OnnxSchema::Formal* formal, const Type& type) -> Obstacle {
    if (formal == nullptr) return at_opset("has fewer inputs or outputs");
    if (type.dtype == DType::unknown || formal->accepts(type.dtype, type.is_sequence))
      return std::nullopt;
    return at_opset(fmt::format("takes no {}{} as '{}'", type.is_sequence ? "sequence of " : "",
                                dtype_name(type.dtype), formal->name));
  };
  for (size_t i = 0; i < std::max(node.inputs.size(), schema.inputs.size()); ++i) {
    const OnnxSchema::Formal* formal = schema.input(i);
    if (i >= node.inputs.size() || node.inputs[i] == no_tensor) {
      if (formal != nullptr && (formal->is_optional || (formal->is_variadic && model.opset >= 11)))
        continue;
      return at_opset(formal == nullptr ? "has fewer inputs"
                                        : "needs its input '" + formal->name + "'");
    }
    const Type& type = model[node.inputs[i]].type;
    if (auto obstacle = check_type(formal, type)) return obstacle;
    for (size_t j = 0; j < std::min(i, schema.inputs.size()) && !formal->type_variable.empty();
         ++j) {
      if (node.inputs[j] != no_tensor && model[node.inputs[j]].type.dtype != type.dtype &&
          schema.inputs[j].type_variable == formal->type_variable)
        return at_opset("needs its inputs to have one dtype");
    }
  }
  if (outputs.size() < schema.min_outputs) return at_opset("has more outputs");
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (auto obstacle = check_type(schema.output(i), outputs[i])) return obstacle;
  }
  for (const Attribute& attribute : node.attributes) {
    const OnnxSchema::AttributeSpec* spec = schema.attribute(attribute.name);
    if (spec == nullptr || static_cast<size_t>(spec->kind) != attribute.value.index()) {
      return at_opset("has no such attribute '" + attribute.name + "'");
    }
  }
  for (const OnnxSchema::AttributeSpec& spec : schema.attributes) {
    if (spec.is_required && std::ranges::count(node.attributes, spec.name, &Attribute::name) == 0) {
      return at_opset("needs the attribute '" + spec.name + "'");
    }
  }
  return std::nullopt;
}

}  // namespace

Legality::Legality(Builder& builder, Registry& registry) : builder_(builder), registry_(registry) {
  if (target_.max_rank) builder.limit_source_rank(static_cast<size_t>(*target_.max_rank));
  for (const Selector& entry : registry.target().avoid) {
    if (!entry.covers(builder.model().opset)) continue;
    for (const std::string& op : entry.ops) avoided_.emplace(op, &entry);
  }
}

size_t Legality::excess_rank(const Node& node, const Types& outputs) const {
  // A tensor of too high a rank that only such nodes touch is merged away with them.
  if (!target_.max_rank || is_reshaping(node)) return 0;
  size_t rank = 0;
  const auto note = [&](const Type& type) {
    if (type.shape) rank = std::max(rank, type.shape->size());
  };
  std::ranges::for_each(outputs, note);
  for (const TensorId id : node.inputs) {
    if (id != no_tensor) note(builder_.type(id));
  }
  return std::cmp_greater(rank, *target_.max_rank) ? rank : 0;
}

Obstacle Legality::find_denied_dtype(const OnnxSchema& schema, const Node& node,
                                     const Types& outputs) {
  std::vector<DType> dtypes = mapped(outputs, &Type::dtype);
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const TensorId id = node.inputs[i];
    // ONNX takes some constants, such as the scales of Resize, in no other dtype.
    if (id == no_tensor ||
        (builder_.constant(id) != nullptr && std::has_single_bit(schema.input(i)->tensor_dtypes) &&
         builder_.type(id).dtype == DType::float32)) {
      continue;
    }
    dtypes.push_back(builder_.type(id).dtype);
  }
  // Whether it is at the boundary shows in the finished graph.
  const bool may_be_float32 =
      (rules_ == Rules::all_but_float32 && target_.is_half_only()) ||
      (target_.casts_at_boundary && (node.op == "Cast" || node.op == "Shape"));
  for (const DType dtype : dtypes) {
    // So does whether an int64 can be narrowed, or is one that ONNX demands.
    if (dtype == DType::int64 || !target_.denies(dtype)) continue;
    if (dtype == DType::float32 && may_be_float32) continue;
    return Hindrance{fmt::format("target '{}' does not allow {}", target_.name, dtype_name(dtype)),
                     Hindrance::Rule::dtypes, target_.help_with(dtype)};
  }
  return std::nullopt;
}

Obstacle Legality::find_target_obstacle(const OnnxSchema& schema, const Node& node,
                                        const Types& outputs) {
  using enum Hindrance::Rule;
  if (target_.denied_dtypes != 0) {
    if (auto obstacle = find_denied_dtype(schema, node, outputs)) return obstacle;
  }
  if (!target_.allows(node.op)) {
    return Hindrance{
        fmt::format("target '{}' does not allow {}", target_.name, node.op), ops,
        fmt::format("{} in the target, or give onnx::{} a row",
                    target_.deny.contains(node.op) ? "take it out of 'deny'" : "add it to 'allow'",
                    node.op)};
  }
  for (const Selector& limit : target_.limits) {
    if (limit.ops[0] != node.op) continue;
    for (const auto& [name, condition] : limit.when) {
      const Value value = part_of(builder_, schema, node, outputs, name);
      if (meets_limit(builder_, node, name, condition, value)) continue;
      return Hindrance{
          fmt::format("target '{}' does not allow {} with {} = {}", target_.name, node.op, name,
                      format(value, builder_.model())),
          limits,
          fmt::format("widen the limit on '{}' at {} of the target, or give onnx::{} a row", name,
                      limit.place.format(), node.op)};
    }
  }
  if (const size_t highest = excess_rank(node, outputs); highest > 0) {
    return Hindrance{fmt::format("target '{}' allows no rank above {}, and {} has one of {}",
                                 target_.name, *target_.max_rank, node.op, highest),
                     rank, Target::help_with_rank};
  }
  return std::nullopt;
}

// A toolchain that is said to take -1 may not take the same axis counted from the start.
void Legality::respell_axis(Node& node) const {
  const auto given = std::ranges::find(node.attributes, "axis", &Attribute::name);
  if (given == node.attributes.end() || target_.limits.empty()) return;
  auto& axis = std::get<int64_t>(given->value);
  const int64_t rank = rank_for_axis(builder_, node, "axis");
  const int64_t other = axis < 0 ? axis + rank : axis - rank;
  if (other < 0 && builder_.model().opset < first_opset_with_negative_axes) return;
  for (const Selector& limit : target_.limits) {
    for (const auto& [name, condition] : limit.when) {
      if (limit.ops[0] == node.op && name == "axis" && !holds(builder_, condition, Size(axis)) &&
          holds(builder_, condition, Size(other))) {
        axis = other;
        return;
      }
    }
  }
}

Obstacle Legality::find_obstacle(const OnnxSchema& schema, const Node& node, const Types& outputs) {
  if (auto obstacle = find_schema_obstacle(builder_.model(), schema, node, outputs))
    return obstacle;
  if (rules_ == Rules::none) return std::nullopt;
  Obstacle obstacle = find_target_obstacle(schema, node, outputs);
  if (obstacle) ++refusal_count_;
  return obstacle;
}

Obstacle Legality::respell(Node& node, const Types& outputs) {
  const int opset = builder_.model().opset;
  const OnnxSchema* schema = find_onnx_schema(node.op, opset);
  const OnnxSchema* draft = find_onnx_schema(node.op, draft_opset);
  if (schema == nullptr || schema->is_deprecated)
    return Hindrance{fmt::format("opset {} has no {}", opset, node.op)};
  respell_axis(node);
  if (schema == draft) return find_obstacle(*schema, node, outputs);
  const auto [earlier, later] =
      opset < draft_opset ? std::pair(schema, draft) : std::pair(draft, schema);
  for (const OnnxSchema* step = later; step != earlier && !compatible_.contains(schema);
       step = find_onnx_schema(node.op, step->since - 1)) {
    if (!registry_.is_compatible("onnx::" + node.op, step->since))
      return Hindrance{
          fmt::format("{} means something else before opset {}", node.op, step->since)};
  }
  compatible_.insert(schema);
  std::erase_if(node.attributes, [&](const Attribute& attribute) {
    const OnnxSchema::AttributeSpec* spec = draft->attribute(attribute.name);
    return schema->attribute(attribute.name) == nullptr && spec != nullptr &&
           spec->default_value == attribute.value;
  });
  for (const OnnxSchema::AttributeSpec& old : schema->attributes) {
    const OnnxSchema::AttributeSpec* spec = draft->attribute(old.name);
    if (spec != nullptr && spec->default_value && spec->default_value != old.default_value &&
        std::ranges::count(node.attributes, old.name, &Attribute::name) == 0) {
      node.attributes.push_back({old.name, *spec->default_value});
    }
  }
  return find_obstacle(*schema, node, outputs);
}

bool Legality::is_avoided(const Node& node, const Types& outputs) {
  // Arithmetic on sizes is on single int64 values, which every runtime gets right.
  if (node.computes_size && (node.op == "Min" || node.op == "Max")) return false;
  const auto [first, last] = avoided_.equal_range(node.op);
  return std::any_of(first, last, [&](const auto& entry) {
    const OnnxSchema& schema = *find_onnx_schema(node.op, draft_opset);
    return std::ranges::all_of(entry.second->when, [&](const auto& condition) {
      return holds(builder_, condition.second,
                   part_of(builder_, schema, node, outputs, condition.first));
    });
  });
}

}  // namespace opweave::core
