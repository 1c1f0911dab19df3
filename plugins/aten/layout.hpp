// The small steps from which ops that only move elements are built. All are for real tensors.
#pragma once

#include <opweave/plugin.hpp>

namespace opweave::layout {

/// The end of a slice that is open.
inline constexpr int64_t open_end = INT64_MAX;

inline Value reshape(Value x, const Shape& shape) {
  return onnx::Reshape(x, shape, "allowzero"_a = 1);
}

inline Value flatten(Value x) { return x.rank() == 1 ? x : reshape(x, {x.numel()}); }

/// ONNX's indexing ops need an axis where PyTorch's make do with rank 0.
inline Value at_least_1d(Value x) { return x.rank() == 0 ? reshape(x, {1}) : x; }

/// Adds axes of size 1, before and after those of `x`.
inline Value pad_rank(Value x, int64_t before, int64_t after) {
  Ints axes = iota(0, before);
  for (int64_t i = 0; i < after; ++i) axes.push_back(before + x.rank() + i);
  return axes.empty() ? x : onnx::Unsqueeze(x, axes);
}

inline Value permute(Value x, const Ints& order) {
  return order.size() < 2 ? x : onnx::Transpose(x, "perm"_a = order);
}

inline Ints inverse_order(const Ints& order) {
  Ints inverse(order.size());
  for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int64_t>(i);
  return inverse;
}

inline bool contains(const Ints& axes, Axis axis) {
  for (const Axis each : axes) {
    if (each == axis) return true;
  }
  return false;
}

inline Ints other_axes(int64_t rank, const Ints& axes) {
  Ints others;
  for (Axis axis = 0; axis < rank; ++axis) {
    if (!contains(axes, axis)) others.push_back(axis);
  }
  return others;
}

/// `items` with those from `begin` up to `end` replaced.
template <class T>
std::vector<T> spliced(std::vector<T> items, int64_t begin, int64_t end,
                       const std::vector<T>& replacement = {}) {
  const auto gap = items.erase(items.begin() + begin, items.begin() + end);
  items.insert(gap, replacement.begin(), replacement.end());
  return items;
}

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Shape with_size(Shape shape, Axis axis, Size size) {
  shape[axis] = size;
  return shape;
}

inline bool known_empty(Value x) { return x.numel().is(0); }

/// Broadcasts `x` to exactly `shape`.
inline Value expand(Value x, const Shape& shape) {
  const Shape own = x.shape();
  require(own.size() <= shape.size(), "a tensor has more axes than the shape it must fill");
  // Expand keeps a size where it is given 1, which spares computing that size at run time.
  Shape target = shape;
  bool grows = own.size() < shape.size();
  for (size_t i = 0, axis = shape.size() - own.size(); i < own.size(); ++i, ++axis) {
    const bool kept = known_equal(own[i], shape[axis]);
    if (kept) target[axis] = 1;
    grows |= !kept;
  }
  return grows ? onnx::Expand(x, target).with_shape(shape) : x;
}

inline Size broadcast_size(Size a, Size b) {
  if (a.is(1) || known_equal(a, b)) return b;
  if (b.is(1) || a.lowest() > 1 || a.is(0)) return a;
  if (b.lowest() > 1 || b.is(0)) return b;
  // Either may be the 1 at run time, and 0 wins over 1.
  return a.lowest() > 0 && b.lowest() > 0 ? max(a, b) : max(a, b) * min(min(a, b), 1);
}

inline Shape broadcast_shape(const ValueList& tensors) {
  Shape shape;
  for (const Value tensor : tensors) {
    const Shape own = tensor.shape();
    if (own.size() > shape.size()) shape.insert(shape.begin(), own.size() - shape.size(), 1);
    for (size_t i = 0, axis = shape.size() - own.size(); i < own.size(); ++i, ++axis) {
      shape[axis] = broadcast_size(shape[axis], own[i]);
    }
  }
  return shape;
}

/// `count` int64 values, from `start`.
inline Value positions(Size count, Size start = 0, Size step = 1) {
  const auto tensor = [](Size size) { return Value(size).to(DType::int64); };
  return onnx::Range(tensor(start), tensor(start + count * step), tensor(step)).with_shape({count});
}

/// An index from the front, for one that counts from the back if it is negative.
inline Size wrap_index(Size index, Size size) {
  if (index.lowest() >= 0) return index;
  return index.highest() < 0 ? index + size : index - size * max(min(index, 0), -1);
}

/// As Python slices, with bounds that may be negative or out of range.
inline Value slice(Value x, Axis axis, Size begin, Size end, Size step = 1) {
  if (step.is(1)) return onnx::Slice(x, {begin}, {end}, {axis});
  return onnx::Slice(x, {begin}, {end}, {axis}, {step});
}

/// A slice that is known to lie within `x`.
inline Value narrow(Value x, Axis axis, Size begin, Size count, Size step = 1) {
  if (begin.is(0) && step.is(1) && known_equal(count, x.size(axis))) return x;
  return slice(x, axis, begin, begin + count * step, step)
      .with_shape(with_size(x.shape(), axis, count));
}

inline Value concat(const ValueList& pieces, Axis axis) {
  ValueList kept;
  for (const Value piece : pieces) {
    if (!piece.size(axis).is(0)) kept.push_back(piece);
  }
  if (kept.size() > 1) return onnx::Concat(kept, "axis"_a = axis);
  return kept.empty() ? pieces.front() : kept.front();
}

}  // namespace opweave::layout
