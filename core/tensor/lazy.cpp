#include "core/tensor/lazy.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/tensor/elements.hpp"
#include "core/tensor/transform.hpp"

namespace opweave::core {
namespace {

// These read whole elements of the result, from the byte `offset` on.

/// The whole of the source's blob, in another dtype.
void read_cast(const TensorData& source, DType dtype, uint64_t offset, std::span<std::byte> bytes) {
  const size_t from = element_size(source.dtype);
  const size_t to = element_size(dtype);
  const size_t count = bytes.size() / to;
  std::vector<std::byte> block(std::min<size_t>(count * from, 96 << 10));
  for (size_t done = 0; done < count; done += block.size() / from) {
    const size_t length = std::min(block.size() / from, count - done);
    source.blob->read(((offset / to) + done) * from, std::span(block).first(length * from));
    convert_elements(source.dtype, block.data(), dtype, &bytes[done * to], length);
  }
}

/// The source's elements in the order in which they lie, each `run` of them times the next factor.
template <class T>
void read_scaled(const TensorData& source, size_t run, const std::vector<double>& factors,
                 uint64_t offset, std::span<std::byte> bytes) {
  source.blob->read((static_cast<uint64_t>(source.offset) * sizeof(T)) + offset, bytes);
  const size_t first = offset / sizeof(T);
  const size_t count = bytes.size() / sizeof(T);
  size_t channel = first / run % factors.size();
  for (size_t i = 0, end = run - (first % run); i < count; end += run) {
    const double factor = factors[channel];
    for (const size_t stop = std::min(end, count); i < stop; ++i) {
      T value;
      std::memcpy(&value, &bytes[i * sizeof(T)], sizeof(T));
      value = static_cast<T>(value * factor);
      std::memcpy(&bytes[i * sizeof(T)], &value, sizeof(T));
    }
    if (++channel == factors.size()) channel = 0;
  }
}

/// The source's elements in row-major order, the first in the lowest bits. Its rank is not 0.
void read_packed(const TensorData& source, uint64_t offset, std::span<std::byte> bytes) {
  const auto bits = static_cast<size_t>(bit_width(source.dtype));
  const size_t total = source.byte_count();
  const size_t first = offset * 8 / bits;
  const size_t count = std::min(bytes.size() * 8 / bits, total - first);
  const size_t row = total / static_cast<size_t>(source.shape[0]);
  const size_t skipped = first % row;
  const TensorData rows = sliced(source, 0, static_cast<int64_t>(first / row),
                                 static_cast<int64_t>((skipped + count + row - 1) / row));
  std::vector<std::byte> elements(rows.byte_count());
  rows.copy_to(elements.data());

  const auto mask = static_cast<std::byte>((1U << bits) - 1);
  std::ranges::fill(bytes, std::byte{0});
  for (size_t i = 0, bit = 0; i < count; ++i, bit += bits) {
    bytes[bit / 8] |= (elements[skipped + i] & mask) << (bit % 8);
  }
}

/// Packs a view whose last axis fills whole bytes. The result lies in the order of the source, so
/// that the writer reads each part of a transposed one just once.
TensorData pack_in_place(TensorData source, int64_t bits) {
  const int64_t share = 8 / bits;
  const int64_t stride = source.strides.back();
  source.shape.back() /= share;
  source.strides.back() *= share;
  const size_t axis = outermost_axis(source);
  TensorData rows = with_axis_moved(source, axis, 0);
  const TensorData packed{DType::uint8, rows.shape};
  rows.shape.push_back(share);
  rows.strides.push_back(stride);
  const auto pack = [bits, share, width = packed.element_count() / packed.shape[0]](
                        int64_t count, const void* const* sources, void* const* results) {
    const auto* from = static_cast<const uint8_t*>(sources[0]);
    for (uint8_t& byte : std::span(static_cast<uint8_t*>(results[0]), count * width)) {
      unsigned all = 0;
      for (int64_t i = 0; i < share; ++i) all |= (*from++ & ((1U << bits) - 1)) << (i * bits);
      byte = static_cast<uint8_t>(all);
    }
  };
  return with_axis_moved(transform_lazily({rows}, {packed}, pack)[0], 0, axis);
}

bool is_dense(const TensorData& data) {
  std::vector<int64_t> order(data.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{},
                    [&](int64_t axis) { return data.strides[static_cast<size_t>(axis)]; });
  return permuted(data, order).is_contiguous();
}

}  // namespace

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

TensorData cast_lazily(const TensorData& data, DType dtype) {
  const uint64_t size = data.blob->size() / element_size(data.dtype) * element_size(dtype);
  return {dtype, data.shape, data.strides, data.offset,
          produce_bytes(size, std::bind_front(read_cast, data, dtype), data.blob)};
}

std::optional<TensorData> scale_lazily(const TensorData& data, size_t axis,
                                       std::vector<double> factors) {
  if (data.dtype != DType::float32 && data.dtype != DType::float64) return std::nullopt;
  if (data.element_count() == 0 || !is_dense(data)) return std::nullopt;
  const auto run = data.shape[axis] == 1 ? data.element_count() : data.strides[axis];
  const auto read = data.dtype == DType::float32 ? read_scaled<float> : read_scaled<double>;
  return TensorData{data.dtype, data.shape, data.strides, 0,
                    produce_bytes(data.byte_count(),
                                  std::bind_front(read, data, run, std::move(factors)), data.blob)};
}

TensorData pack_lazily(const TensorData& data) {
  if (!data.is_contiguous() && data.shape.back() * bit_width(data.dtype) % 8 == 0)
    return pack_in_place(data, bit_width(data.dtype));
  const int64_t size = ((data.element_count() * bit_width(data.dtype)) + 7) / 8;
  const TensorData flat = reshaped(data, {data.element_count()}).value_or(data);
  auto packed = produce_bytes(size, std::bind_front(read_packed, flat), data.blob);
  return {DType::uint8, {size}, {1}, 0, std::move(packed)};
}

}  // namespace opweave::core
