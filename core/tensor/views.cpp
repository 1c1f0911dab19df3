#include "core/tensor/views.hpp"

namespace opweave::core {

TensorData permuted(const TensorData& data, std::span<const int64_t> order) {
  TensorData result = data;
  for (size_t axis = 0; axis < order.size(); ++axis) {
    result.shape[axis] = data.shape[static_cast<size_t>(order[axis])];
    result.strides[axis] = data.strides[static_cast<size_t>(order[axis])];
  }
  return result;
}

TensorData sliced(TensorData data, size_t axis, int64_t start, int64_t count, int64_t step) {
  if (count > 0) data.offset += start * data.strides[axis];
  if (count > 1) data.strides[axis] *= step;
  data.shape[axis] = count;
  return data;
}

TensorData broadcast(const TensorData& data, const std::vector<int64_t>& shape) {
  TensorData result{data.dtype, shape, std::vector<int64_t>(shape.size()), data.offset, data.blob};
  const size_t added = shape.size() - data.shape.size();
  for (size_t axis = 0; axis < data.shape.size(); ++axis) {
    if (data.shape[axis] != 1) result.strides[added + axis] = data.strides[axis];
  }
  return result;
}

std::optional<TensorData> reshaped(const TensorData& data, const std::vector<int64_t>& shape) {
  TensorData result{data.dtype, shape, contiguous_strides(shape), data.offset, data.blob};
  if (result.element_count() != data.element_count()) return std::nullopt;
  if (data.is_contiguous()) return result;

  // From the innermost axis out, new axes are cut from runs of evenly spaced elements.
  size_t next = data.shape.size();
  int64_t run = 1;
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    while (run % shape[axis] != 0) {
      --next;
      if (data.shape[next] == 1) continue;
      if (run == 1) stride = data.strides[next];
      if (data.strides[next] != stride * run) return std::nullopt;
      run *= data.shape[next];
    }
    result.strides[axis] = stride;
    stride *= shape[axis];
    run /= shape[axis];
  }
  return result;
}

}  // namespace opweave::core
