// Short forms of the nodes that rewrites are made of.
//
// Rewrites emit ONNX nodes, not ATen ops: they run inside an ATen row, which cannot call itself.
#pragma once

#include <limits>
#include <opweave/plugin.hpp>

namespace opweave::compat {

// NOLINTBEGIN(misc-unused-using-decls)
using onnx::Abs, onnx::Add, onnx::And, onnx::Concat, onnx::Div, onnx::Equal, onnx::Exp,
    onnx::Expand, onnx::Floor, onnx::Gather, onnx::Greater, onnx::Less, onnx::MatMul, onnx::Max,
    onnx::Min, onnx::Mod, onnx::Mul, onnx::Neg, onnx::Not, onnx::Or, onnx::Sqrt, onnx::Sub,
    onnx::Where, onnx::Xor;
// NOLINTEND(misc-unused-using-decls)

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// The elements of an int tensor of static size, whether or not they are known while converting.
Shape sizes_in(Value tensor);
/// The elements of a tensor that an older opset takes as an attribute; declines unless constant.
Value constants_in(Value tensor, const char* what);
/// The number in a constant of one element, or None.
Value known_number(Value tensor);
/// An `axes` input as axes of a tensor of this rank; all of them if it is None.
Ints axes_in(Value axes, int64_t rank);
bool contains(const Ints& items, int64_t item);

Value reshape(Value x, const Shape& shape);
Value unsqueeze(Value x, const Ints& axes);
Value squeeze(Value x, const Ints& axes);
Value transpose(Value x, const Ints& order);
Value move_axis(Value x, Axis from, Axis to);
/// Moves `axes` to the end, and joins them into one.
Value flatten_to_end(Value x, const Ints& axes);
Value slice(Value x, Axis axis, Size begin, Size end);
Value concat(const ValueList& parts, Axis axis);
Value gather(Value x, Value indices, Axis axis);
Value sum(Value x, const Ints& axes, bool keep = false);
/// Pads one axis with a number or a tensor of rank 0.
Value pad(Value x, Axis axis, Size before, Size after, Value fill = 0);
Value filled(const Shape& shape, Value number, DType dtype);
Shape broadcast_shape(const ValueList& tensors);

/// 0, 1, ... up to `count`.
Value positions(Size count, DType dtype = DType::int64);
/// Gives a vector `count` trailing axes of size 1.
Value column(Value vector, int64_t count = 1);
/// Each element's place in a contiguous tensor of this shape.
Value element_numbers(const Shape& shape);
/// Indices that may count from the end, as int64 indices that count from the start.
Value from_start(Value indices, Value size);

/// The least or the greatest value of a dtype; infinite for floats.
Value extreme(DType dtype, bool greatest);
/// A floating dtype that the target has, for values of which only signs and zeros count.
inline DType any_float() { return is_half_only() ? DType::float16 : DType::float32; }
/// The dtype in which sums over a floating dtype are taken.
inline DType accumulator(DType dtype) {
  return is_half(dtype) && !is_half_only() ? DType::float32 : dtype;
}

}  // namespace opweave::compat
