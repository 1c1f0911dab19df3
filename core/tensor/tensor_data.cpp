#include "core/tensor/tensor_data.hpp"

#include <algorithm>
#include <bit>

#include "core/system/buffer.hpp"
#include "core/tensor/elements.hpp"
#include "core/tensor/strided_copy.hpp"

namespace opweave::core {
namespace {

/// Copies a view out of a blob that is not in memory. It reads in the blob's own order, in windows
/// that stay in the cache while they are rearranged.
class WindowedCopy {
 public:
  WindowedCopy(const Blob& blob, int64_t width) : blob_(blob), width_(width) {}

  /// `axes` have positive counts, and source steps that descend and are not negative.
  void copy(int64_t start, std::byte* destination, std::span<CopyAxis> axes) {
    if (axes.empty()) return blob_.read(start, std::span(destination, width_));
    const CopyAxis outer = axes[0];
    const int64_t row = reach(axes.subspan(1));
    if (row > window_bytes) {
      for (int64_t i = 0; i < outer.count; ++i) {
        copy(start + (i * outer.source_step), destination + (i * outer.destination_step),
             axes.subspan(1));
      }
      return;
    }
    // Rows that lie far apart are read one by one, and lie side by side in the window.
    const bool lie_apart = outer.source_step > row + widest_gap;
    if (lie_apart) axes[0].source_step = row;
    int64_t rows = outer.count;
    if (reach(axes) > window_bytes) {
      rows = 1 + ((window_bytes - row) / axes[0].source_step);
      // A transpose wants whole cache lines.
      rows = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(rows)));
    }
    for (int64_t i = 0; i < outer.count; i += rows) {
      axes[0].count = std::min(rows, outer.count - i);
      const std::span<std::byte> window = window_.get(static_cast<size_t>(reach(axes)));
      const int64_t length = lie_apart ? row : std::ssize(window);
      for (int64_t done = 0; done * length < std::ssize(window); ++done) {
        blob_.read(start + ((i + done) * outer.source_step), window.subspan(done * length, length));
      }
      strided_copy(window.data(), destination + (i * outer.destination_step), axes,
                   static_cast<size_t>(width_));
    }
    axes[0] = outer;
  }

 private:
  static constexpr int64_t window_bytes = 512 << 10;
  /// Skipping more than this is worth another read.
  static constexpr int64_t widest_gap = 8 << 10;

  int64_t reach(std::span<const CopyAxis> axes) const {
    int64_t bytes = width_;
    for (const CopyAxis& axis : axes) bytes += (axis.count - 1) * axis.source_step;
    return bytes;
  }

  const Blob& blob_;
  int64_t width_;
  Buffer window_;
};

template <class T>
std::shared_ptr<const TensorData> from_values(DType dtype, std::vector<int64_t> shape, DType given,
                                              std::span<const T> values) {
  std::vector<std::byte> bytes(values.size() * element_size(dtype));
  convert_elements(given, values.data(), dtype, bytes.data(), values.size());
  return TensorData::from_bytes(dtype, std::move(shape), std::move(bytes));
}

template <class T>
std::vector<T> to_values(const TensorData& data, DType wanted) {
  std::vector<T> values(static_cast<size_t>(data.element_count()));
  convert_elements(data.dtype, data.bytes().data(), wanted, values.data(), values.size());
  return values;
}

}  // namespace

std::vector<int64_t> contiguous_strides(std::span<const int64_t> shape) {
  std::vector<int64_t> strides(shape.size(), 1);
  // The other sizes of an empty tensor may be too large to multiply.
  if (std::ranges::find(shape, 0) != shape.end()) return strides;
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

int64_t TensorData::element_count() const {
  uint64_t count = 1;
  for (const int64_t size : shape) count *= static_cast<uint64_t>(size);
  return static_cast<int64_t>(count);
}

uint64_t TensorData::byte_count() const {
  if (dtype == DType::string) return blob->size();
  return static_cast<uint64_t>(element_count()) * element_size(dtype);
}

bool TensorData::is_contiguous() const {
  if (element_count() == 0) return true;
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

std::shared_ptr<const TensorData> TensorData::from_bytes(DType dtype, std::vector<int64_t> shape,
                                                         std::vector<std::byte> bytes) {
  std::vector<int64_t> strides = contiguous_strides(shape);
  return std::make_shared<const TensorData>(
      TensorData{dtype, std::move(shape), std::move(strides), 0, own_bytes(std::move(bytes))});
}

std::shared_ptr<const TensorData> TensorData::from_ints(DType dtype, std::vector<int64_t> shape,
                                                        std::span<const int64_t> values) {
  return from_values(dtype, std::move(shape), DType::int64, values);
}

std::shared_ptr<const TensorData> TensorData::from_doubles(DType dtype, std::vector<int64_t> shape,
                                                           std::span<const double> values) {
  return from_values(dtype, std::move(shape), DType::float64, values);
}

std::vector<std::byte> TensorData::bytes() const {
  std::vector<std::byte> result(byte_count());
  if (result.empty()) return result;
  copy_to(result.data());
  blob->verify();
  return result;
}

std::vector<int64_t> TensorData::to_ints() const { return to_values<int64_t>(*this, DType::int64); }

std::vector<double> TensorData::to_doubles() const {
  return to_values<double>(*this, DType::float64);
}

void TensorData::copy_to(std::byte* destination) const {
  if (byte_count() == 0) return;
  const auto width = static_cast<int64_t>(element_size(dtype));
  int64_t start = offset * width;
  if (is_contiguous()) return blob->read(static_cast<uint64_t>(start), {destination, byte_count()});

  std::vector<CopyAxis> axes;
  int64_t step = width;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1) axes.push_back({shape[axis], strides[axis] * width, step});
    step *= shape[axis];
  }
  if (const std::byte* memory = blob->address()) {
    return strided_copy(memory + start, destination, axes, element_size(dtype));
  }
  for (CopyAxis& axis : axes) {
    if (axis.source_step >= 0) continue;
    start += (axis.count - 1) * axis.source_step;
    destination += (axis.count - 1) * axis.destination_step;
    axis = {axis.count, -axis.source_step, -axis.destination_step};
  }
  std::ranges::sort(axes, std::greater{}, &CopyAxis::source_step);
  WindowedCopy(*blob, width).copy(start, destination, axes);
}

}  // namespace opweave::core
