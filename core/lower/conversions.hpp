// Between numbers, lists, tensors and complex tensors. All of these may throw Declined.
#pragma once

#include "core/lower/lowering.hpp"

namespace opweave::core {

/// A tensor of `dtype`, complex if that is, from a tensor, a number, a string or a list of numbers.
Value to_tensor(Lowering& lowering, const Value& value, DType dtype);
/// The number in a tensor of one element.
Value to_scalar(Lowering& lowering, const Value& tensor);
/// An int, or a bool as 0 or 1.
Size to_size(Lowering& lowering, const Value& number);
/// A small tensor's elements as a list of numbers, or None.
Value contents_of(Lowering& lowering, const Value& tensor);

/// A value as it crosses a graph's boundary: a number as rank 0, a complex tensor with a last axis
/// of
/// 2. The result may be pending.
TensorId to_boundary(Lowering& lowering, const Value& value);
/// The complex tensor whose parts lie along the last axis of a real one.
Value unpack_complex(Lowering& lowering, TensorId pairs);

/// A tensor that nodes can use: for a pending one, nodes that compute it are emitted.
TensorId realize(Lowering& lowering, TensorId tensor);

}  // namespace opweave::core
