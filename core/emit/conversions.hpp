// Between numbers, lists, tensors, complex tensors and optionals. All of these may throw Declined.
#pragma once

#include "core/emit/emitter.hpp"

namespace opweave::core {

/// A tensor of `dtype`, complex if that is, from a tensor, a number, a string or a list of numbers.
Value to_tensor(Emitter& emitter, const Value& value, DType dtype);
/// The number in a tensor of one element.
Value to_scalar(Emitter& emitter, const Value& tensor);
/// An int, or a bool as 0 or 1.
Size to_size(Emitter& emitter, const Value& number);
/// A small tensor's elements as a list of numbers, or None.
Value contents_of(const Builder& builder, const Value& tensor);

/// A value as it crosses a graph's boundary: a number as rank 0, a complex tensor with a last axis
/// of 2. The result may be pending.
TensorId to_boundary(Emitter& emitter, const Value& value);
/// The complex tensor whose parts lie along the last axis of a real one.
Value unpack_complex(Emitter& emitter, TensorId pairs);

/// An output of ONNX's optional type that always holds the tensor.
TensorId to_optional(Emitter& emitter, TensorId tensor);
/// An optional that holds the value where the bool `is_present` is true.
TensorId to_optional(Emitter& emitter, const Value& value, const Value& is_present);

}  // namespace opweave::core
