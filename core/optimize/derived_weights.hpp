// Makes weights of what is computed from weights alone, without loading any of them.
#pragma once

#include "core/build/builder.hpp"

namespace opweave::core {

/// A constant with the tensor's contents, or `no_tensor`. Asking again gives the same one.
TensorId as_constant(Builder& builder, TensorId id);

/// The same of the result of a node that has not been emitted.
TensorId as_constant(Builder& builder, Node node, const Type& type);

}  // namespace opweave::core
