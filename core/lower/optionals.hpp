// Outputs of ONNX's optional type. Both throw Declined where the opset has none.
#pragma once

#include "core/lower/lowering.hpp"

namespace opweave::core {

/// An optional that always holds the tensor.
TensorId to_optional(Lowering& lowering, TensorId tensor);
/// An optional that holds the value where the bool `is_present` is true.
TensorId to_optional(Lowering& lowering, const Value& value, const Value& is_present);

}  // namespace opweave::core
