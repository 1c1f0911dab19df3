// An ONNX node as the rows for its op see it.
#pragma once

#include "core/build/builder.hpp"
#include "core/registry/registry.hpp"

namespace opweave::core {

/// None if the node has no such input.
Value input_at(const Builder& builder, const Node& node, size_t position);
Value value_of_attribute(Builder& builder, const Attribute::Value& attribute);

/// Of a standard node in the spelling of opset 26.
Call call_of(Builder& builder, Registry& registry, const Node& node);

}  // namespace opweave::core
