#include "core/lower/node_call.hpp"

#include <algorithm>

namespace opweave::core {

Value input_at(const Builder& builder, const Node& node, size_t position) {
  return position < node.inputs.size() ? value_in(builder.model(), node.inputs[position]) : Value();
}

Value value_of_attribute(Builder& builder, const Attribute::Value& attribute) {
  const auto* data = std::get_if<std::shared_ptr<const TensorData>>(&attribute);
  return data != nullptr ? Value(builder.add_constant(*data)) : value_of(attribute);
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
