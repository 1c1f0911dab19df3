#include "core/fit/legality.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/lower/arguments.hpp"

namespace opweave::core {
namespace {

// None if the node has no such input.
Value input_at(const Builder& builder, const Node& node, size_t position) {
  return position < node.inputs.size() ? value_in(builder.model(), node.inputs[position]) : Value();
}

Value value_of_attribute(Builder& builder, const Attribute::Value& attribute) {
  const auto* data = std::get_if<std::shared_ptr<const TensorData>>(&attribute);
  return data != nullptr ? Value(builder.add_constant(*data)) : value_of(attribute);
}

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

Obstacle find_target_obstacle(Builder& builder, const Target& target, const OnnxSchema& schema,
                              const Node& node, const Types& outputs) {
  if (!target.allows(node.op))
    return fmt::format("target '{}' does not allow {}", target.name, node.op);
  for (const Selector& limit : target.limits) {
    if (limit.ops[0] != node.op) continue;
    for (const auto& [name, condition] : limit.when) {
      const Value value = part_of(builder, schema, node, outputs, name);
      const bool is_about_absence =
          condition.negated && condition.negated->equals && condition.negated->equals->is_none();
      if ((value.is_none() && !is_about_absence) || holds(builder, condition, value)) continue;
      return fmt::format("target '{}' does not allow {} with {} = {}", target.name, node.op, name,
                         format(value, builder.model()));
    }
  }
  if (target.denied_dtypes == 0 && !target.max_rank) return std::nullopt;
  Types types = outputs;
  for (const TensorId id : node.inputs) {
    if (id != no_tensor) types.push_back(builder.model()[id].type);
  }
  for (const Type& type : types) {
    // Whether an int64 can be narrowed, or is one that ONNX demands, shows in the finished graph.
    if (type.dtype != DType::int64 && target.denies(type.dtype)) {
      return fmt::format("target '{}' does not allow {}", target.name, dtype_name(type.dtype));
    }
    if (type.shape && target.max_rank && std::ssize(*type.shape) > *target.max_rank) {
      return fmt::format("target '{}' allows no rank above {}, and {} has one of {}", target.name,
                         *target.max_rank, node.op, type.shape->size());
    }
  }
  return std::nullopt;
}

Obstacle find_schema_obstacle(const Model& model, const OnnxSchema& schema, const Node& node,
                              const Types& outputs) {
  const auto at_opset = [&](const std::string& problem) {
    return fmt::format("{} of opset {} {}", node.op, model.opset, problem);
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
  for (const Selector& entry : registry.target().avoid) {
    if (!entry.covers(builder.model().opset)) continue;
    for (const std::string& op : entry.ops) avoided_.emplace(op, &entry);
  }
}

Obstacle Legality::find_obstacle(const OnnxSchema& schema, const Node& node, const Types& outputs) {
  if (auto obstacle = find_schema_obstacle(builder_.model(), schema, node, outputs))
    return obstacle;
  return find_target_obstacle(builder_, registry_.target(), schema, node, outputs);
}

Obstacle Legality::respell(Node& node, const Types& outputs) {
  const int opset = builder_.model().opset;
  const OnnxSchema* schema = find_onnx_schema(node.op, opset);
  const OnnxSchema* draft = find_onnx_schema(node.op, draft_opset);
  if (schema == nullptr || schema->is_deprecated)
    return fmt::format("opset {} has no {}", opset, node.op);
  if (schema == draft) return find_obstacle(*schema, node, outputs);
  const auto [earlier, later] =
      opset < draft_opset ? std::pair(schema, draft) : std::pair(draft, schema);
  for (const OnnxSchema* step = later; step != earlier && !compatible_.contains(schema);
       step = find_onnx_schema(node.op, step->since - 1)) {
    if (!registry_.is_compatible("onnx::" + node.op, step->since))
      return fmt::format("{} means something else before opset {}", node.op, step->since);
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

Call call_of(Builder& builder, Registry& registry, const Node& node) {
  Call call{registry.signature("onnx::" + node.op), {}, node.outputs.size()};
  for (size_t i = 0; i < call.signature->parameters.size(); ++i) {
    const Parameter& parameter = call.signature->parameters[i];
    if (i >= call.signature->positional_count) {
      const auto given = std::ranges::find(node.attributes, parameter.name, &Attribute::name);
      call.arguments.push_back(given == node.attributes.end()
                                   ? *parameter.default_value
                                   : value_of_attribute(builder, given->value));
    } else if (parameter.is_list) {
      Values rest;
      for (size_t j = i; j < node.inputs.size(); ++j) rest.push_back(input_at(builder, node, j));
      call.arguments.emplace_back(std::move(rest));
    } else {
      call.arguments.push_back(input_at(builder, node, i));
    }
  }
  return call;
}

}  // namespace opweave::core
