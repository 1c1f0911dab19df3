// PyTorch's order of elements, in which NaN has a place. ONNX's TopK and ArgMax give it none.
#pragma once

#include "numeric.hpp"

namespace opweave::numeric {

/// Keys that compare as the elements of `x` do, except that NaN ties with infinity. No key of the
/// same width could keep them all apart.
inline Value order_key(Value x) {
  if (is_bool(x)) return x.to(DType::int32);
  return may_hold_nan(x) ? aten::where(onnx::IsNaN(x), infinity, x) : x;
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
  Value rows = x;
  Ints padded;
  for (int64_t i = 0; i < axis; ++i) {
    if (x.size(i).lowest() > 0) continue;
    rows = aten::constant_pad_nd(rows, joined(Shape(2 * (x.rank() - i - 1), 0), {0, 1}));
    padded.push_back(i);
  }
  const auto rank_by = [&](Value keys) {
    return onnx::TopK.outputs(2)(keys, Shape{count}, "axis"_a = axis,
                                 "largest"_a = greatest ? 1 : 0);
  };
  const Value found = rank_by(order_key(rows));
  Value places = found[1];
  if (may_hold_nan(x)) {
    // Ranked by their kind alone, infinities and NaNs fill the same places, in the right order.
    const Value kinds = aten::where(onnx::IsNaN(rows), 2, (rows == infinity).to(x.dtype()));
    places = aten::where(found[0] == infinity, rank_by(kinds)[1], places);
  }
  for (const int64_t i : padded) places = aten::slice(places, i, 0, -1);
  if (!is_bool(x) && !may_hold_nan(x) && padded.empty()) return {found[0], places};
  return {onnx::GatherElements(x, places, "axis"_a = axis), places};
}

inline Ranked sorted(Value x, Axis axis) { return top(x, x.size(axis), axis, false); }

}  // namespace opweave::numeric
