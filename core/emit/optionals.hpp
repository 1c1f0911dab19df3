// Outputs of ONNX's optional type. Both throw Declined where the opset has none.
#pragma once

#include "core/emit/emitter.hpp"

namespace opweave::core {

/// An optional that always holds the tensor.
TensorId to_optional(Emitter& emitter, TensorId tensor);
/// An optional that holds the value where the bool `is_present` is true.
TensorId to_optional(Emitter& emitter, const Value& value, const Value& is_present);

}  // namespace opweave::core
