#include "core/tensor/lazy.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/tensor/elements.hpp"
#include "core/tensor/views.hpp"

namespace opweave::core {
namespace {

/// Reads must be of whole elements.
class DerivedBlob : public Blob {
 public:
  explicit DerivedBlob(TensorData source) : source_(std::move(source)) {}
  void verify() const override { source_.blob->verify(); }

 protected:
  const TensorData& source() const { return source_; }

 private:
  TensorData source_;
};

/// The whole of the source's blob, in another dtype.
class CastBlob final : public DerivedBlob {
 public:
  CastBlob(TensorData source, DType dtype) : DerivedBlob(std::move(source)), dtype_(dtype) {}

  uint64_t size() const override {
    return source().blob->size() / element_size(source().dtype) * element_size(dtype_);
  }

  void read(uint64_t offset, std::span<std::byte> destination) const override {
    const size_t from = element_size(source().dtype);
    const size_t to = element_size(dtype_);
    const size_t count = destination.size() / to;
    std::vector<std::byte> block(std::min<size_t>(count * from, 96 << 10));
    for (size_t done = 0; done < count; done += block.size() / from) {
      const size_t length = std::min(block.size() / from, count - done);
      source().blob->read(((offset / to) + done) * from, std::span(block).first(length * from));
      convert_elements(source().dtype, block.data(), dtype_, &destination[done * to], length);
    }
  }

 private:
  DType dtype_;
};

/// The source's elements in the order in which they lie, each `run` of them times the next factor.
template <class T>
class ScaledBlob final : public DerivedBlob {
 public:
  ScaledBlob(TensorData source, size_t run, std::vector<double> factors)
      : DerivedBlob(std::move(source)), run_(run), factors_(std::move(factors)) {}

  uint64_t size() const override { return source().byte_count(); }

  void read(uint64_t offset, std::span<std::byte> destination) const override {
    source().blob->read((static_cast<uint64_t>(source().offset) * sizeof(T)) + offset, destination);
    const size_t first = offset / sizeof(T);
    const size_t count = destination.size() / sizeof(T);
    std::byte* bytes = destination.data();
    size_t channel = first / run_ % factors_.size();
    for (size_t i = 0, end = run_ - (first % run_); i < count; end += run_) {
      const double factor = factors_[channel];
      for (const size_t stop = std::min(end, count); i < stop; ++i) {
        T value;
        std::memcpy(&value, bytes + (i * sizeof(T)), sizeof(T));
        value = static_cast<T>(value * factor);
        std::memcpy(bytes + (i * sizeof(T)), &value, sizeof(T));
      }
      if (++channel == factors_.size()) channel = 0;
    }
  }

 private:
  size_t run_;
  std::vector<double> factors_;
};

/// The source's elements in row-major order, the first in the lowest bits. Its rank is not 0.
class PackedBlob final : public DerivedBlob {
 public:
  using DerivedBlob::DerivedBlob;

  uint64_t size() const override { return ((source().byte_count() * bits()) + 7) / 8; }

  void read(uint64_t offset, std::span<std::byte> destination) const override {
    const size_t per_byte = 8 / bits();
    const size_t total = source().byte_count();
    const size_t first = offset * per_byte;
    const size_t count = std::min(destination.size() * per_byte, total - first);
    const size_t row = total / static_cast<size_t>(source().shape[0]);
    const size_t skipped = first % row;
    const TensorData rows = sliced(source(), 0, static_cast<int64_t>(first / row),
                                   static_cast<int64_t>((skipped + count + row - 1) / row));
    std::vector<std::byte> elements(rows.byte_count());
    rows.copy_to(elements.data());

    const auto mask = static_cast<std::byte>((1U << bits()) - 1);
    std::ranges::fill(destination, std::byte{0});
    for (size_t i = 0, bit = 0, width = bits(); i < count; ++i, bit += width) {
      destination[bit / 8] |= (elements[skipped + i] & mask) << (bit % 8);
    }
  }

 private:
  size_t bits() const { return static_cast<size_t>(bit_width(source().dtype)); }
};

bool is_dense(const TensorData& data) {
  std::vector<int64_t> order(data.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{},
                    [&](int64_t axis) { return data.strides[static_cast<size_t>(axis)]; });
  return permuted(data, order).is_contiguous();
}

}  // namespace

TensorData cast_lazily(const TensorData& data, DType dtype) {
  return {dtype, data.shape, data.strides, data.offset, std::make_shared<CastBlob>(data, dtype)};
}

std::optional<TensorData> scale_lazily(const TensorData& data, size_t axis,
                                       std::vector<double> factors) {
  if (data.element_count() == 0 || !is_dense(data)) return std::nullopt;
  const auto run = data.shape[axis] == 1 ? data.element_count() : data.strides[axis];
  TensorData result{data.dtype, data.shape, data.strides};
  if (data.dtype == DType::float32) {
    result.blob = std::make_shared<ScaledBlob<float>>(data, run, std::move(factors));
  } else if (data.dtype == DType::float64) {
    result.blob = std::make_shared<ScaledBlob<double>>(data, run, std::move(factors));
  } else {
    return std::nullopt;
  }
  return result;
}

TensorData pack_lazily(const TensorData& data) {
  auto blob = std::make_shared<PackedBlob>(reshaped(data, {data.element_count()}).value_or(data));
  return {DType::uint8, {static_cast<int64_t>(blob->size())}, {1}, 0, std::move(blob)};
}

}  // namespace opweave::core
