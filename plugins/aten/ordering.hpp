// PyTorch's order of elements, in which NaN has a place.
#pragma once

#include "numeric.hpp"

namespace opweave::numeric {

/// Keys without NaN that compare as the elements of `x` do, with NaN beyond the infinity of the
/// given sign. ONNX does not say where TopK and ArgMax put NaN.
inline Value order_key(Value x, int sign = 1) {
  if (is_bool(x)) return x.to(DType::int32);
  if (!is_real_floating(x)) return x;
  const Value wide = widen(x);
  const FloatLimits range = limits(wide.dtype());
  // The product moves each number one step toward zero. That frees the largest finite number to
  // stand for infinity, and infinity to stand for NaN.
  const Value shrunk = is_half(x.dtype()) ? wide : wide * (1 - range.epsilon / 2);
  const Value capped = (sign > 0 ? onnx::Min : onnx::Max)(shrunk, sign * range.largest);
  return aten::where(onnx::IsNaN(wide), sign * infinity, capped);
}

/// Elements of a tensor, and where along an axis they were.
struct Ranked {
  Value values;
  Value indices;
};

/// The `count` greatest or least elements in order; equal ones stay in theirs.
inline Ranked top(Value x, Size count, Axis axis, bool greatest) {
  if (x.rank() == 0) return {x, Value(0).to(DType::int64)};
  if (known_empty(x)) {
    Shape shape = x.shape();
    shape[axis] = count;
    return {filled(shape, 0, x.dtype()), filled(shape, 0, DType::int64)};
  }
  // ONNX Runtime's TopK kills the process if an earlier axis is empty, so such gets a spare row.
  Value keys = order_key(x);
  Ints padded;
  for (int64_t i = 0; i < axis; ++i) {
    if (x.size(i).lowest() > 0) continue;
    keys = aten::constant_pad_nd(keys, joined(Shape(2 * (x.rank() - i - 1), 0), {0, 1}));
    padded.push_back(i);
  }
  const Value found =
      onnx::TopK.outputs(2)(keys, Shape{count}, "axis"_a = axis, "largest"_a = greatest ? 1 : 0);
  Value places = found[1];
  for (const int64_t i : padded) places = aten::slice(places, i, 0, -1);
  if (is_integer(x.dtype()) && padded.empty()) return {found[0], places};
  return {onnx::GatherElements(x, places, "axis"_a = axis), places};
}

inline Ranked sorted(Value x, Axis axis) { return top(x, x.size(axis), axis, false); }

}  // namespace opweave::numeric
