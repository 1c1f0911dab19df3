// Shared by the ops that work on the trailing, spatial axes of [batch, channels, ...] tensors.
#pragma once

#include <opweave/plugin.hpp>

namespace opweave::spatial {

/// The N of an op named like "avg_poolNd".
inline int64_t axes_in_name(const Context& ctx) {
  const std::string_view name = ctx.name();
  return name[name.find_first_of("123")] - '0';
}

/// A list argument with an item for each of `count` axes. One item stands for all; none, or no such
/// argument, for `otherwise`.
inline Ints per_axis(const Context& ctx, const char* name, int64_t count, int64_t otherwise) {
  Ints given = ctx.has(name) ? ctx.integers(name) : Ints{};
  if (given.size() <= 1) given = Ints(count, given.empty() ? otherwise : given[0]);
  require(std::ssize(given) == count, "a list argument does not have an item for each axis");
  return given;
}

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Shape first_sizes(Value x, int64_t count) {
  const Shape shape = x.shape();
  return {shape.begin(), shape.begin() + count};
}

inline Shape last_sizes(Value x, int64_t count) {
  const Shape shape = x.shape();
  return {shape.end() - count, shape.end()};
}

inline Value reshaped(Value x, const Shape& shape) {
  return onnx::Reshape(x, shape, "allowzero"_a = 1);
}

/// Joins the last `count` axes into one.
inline Value flatten_last(Value x, int64_t count) {
  return reshaped(x, joined(first_sizes(x, x.rank() - count), {product(last_sizes(x, count))}));
}

/// Appends `count` axes of size 1, so that `x` broadcasts against earlier axes.
inline Value with_trailing_axes(Value x, int64_t count) {
  return count == 0 ? x : onnx::Unsqueeze(x, iota(x.rank(), x.rank() + count));
}

/// The positions `row * row_step + column * column_step`, as a table.
inline Value position_table(Size rows, int64_t row_step, Size columns, int64_t column_step) {
  const Value starts = aten::arange(0, rows * row_step, row_step);
  return with_trailing_axes(starts, 1) + aten::arange(0, columns * column_step, column_step);
}

/// PyTorch lets the batch axis be left out; ONNX does not.
class Batch {
 public:
  Batch(Value input, int64_t spatial_axes) : missing_(input.rank() == spatial_axes + 1) {}

  Value add(Value x) const { return missing_ ? onnx::Unsqueeze(x, Ints{0}) : x; }
  Value remove(Value x) const { return missing_ ? onnx::Squeeze(x, Ints{0}) : x; }

 private:
  bool missing_;
};

}  // namespace opweave::spatial
