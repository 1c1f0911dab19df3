#include "core/tensor/transform.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <list>
#include <mutex>
#include <numeric>

#include "core/tensor/lazy.hpp"

namespace opweave::core {
namespace {

constexpr uint64_t piece_bytes = 4 << 20;

using Buffers = std::vector<std::vector<std::byte>>;

uint64_t row_bytes(const TensorData& data) {
  return data.shape[0] == 0 ? 0 : data.byte_count() / static_cast<uint64_t>(data.shape[0]);
}

uint64_t row_bytes(const std::vector<TensorData>& all) {
  uint64_t bytes = 0;
  for (const TensorData& each : all) bytes += row_bytes(each);
  return bytes;
}

int64_t rows_in_piece(uint64_t bytes_in_row) {
  return static_cast<int64_t>(
      std::max<uint64_t>(piece_bytes / std::max<uint64_t>(bytes_in_row, 1), 1));
}

/// The pieces of small results that were computed last. Scales are costly to find, and are read
/// once to be written and once more for what is scaled by them.
class RecentPieces {
 public:
  struct Piece {
    const void* owner = nullptr;
    int64_t first_row = 0;
    uint64_t bytes = 0;
    std::mutex computing;
    Buffers results;
  };

  static RecentPieces& shared() {
    // Never destroyed, as a model that is static may outlive it.
    static auto* const pieces = new RecentPieces;
    return *pieces;
  }

  /// Its results are empty until someone has computed them.
  std::shared_ptr<Piece> find(const void* owner, int64_t first_row, uint64_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto known = std::ranges::find_if(pieces_, [&](const auto& each) {
      return each->owner == owner && each->first_row == first_row;
    });
    if (known != pieces_.end()) {
      pieces_.splice(pieces_.begin(), pieces_, known);
      return pieces_.front();
    }
    for (; !pieces_.empty() && (bytes_ + bytes > most_bytes || pieces_.size() >= most_pieces);
         pieces_.pop_back()) {
      bytes_ -= pieces_.back()->bytes;
    }
    Piece& piece = *pieces_.emplace_front(std::make_shared<Piece>());
    std::tie(piece.owner, piece.first_row, piece.bytes) = std::tie(owner, first_row, bytes);
    bytes_ += bytes;
    return pieces_.front();
  }

  void forget(const void* owner) {
    const std::scoped_lock lock(mutex_);
    pieces_.remove_if([&](const auto& each) {
      if (each->owner == owner) bytes_ -= each->bytes;
      return each->owner == owner;
    });
  }

 private:
  static constexpr uint64_t most_bytes = 32 << 20;
  static constexpr size_t most_pieces = 1024;

  std::mutex mutex_;
  std::list<std::shared_ptr<Piece>> pieces_;
  uint64_t bytes_ = 0;
};

class Transform {
 public:
  Transform(std::vector<TensorData> sources, std::vector<TensorData> results, RowKernel kernel)
      : sources_(std::move(sources)), results_(std::move(results)), kernel_(std::move(kernel)) {}
  Transform(const Transform&) = delete;
  Transform& operator=(const Transform&) = delete;
  ~Transform() { RecentPieces::shared().forget(this); }

  uint64_t size(size_t result) const { return results_[result].byte_count(); }

  void read(size_t result, uint64_t offset, std::span<std::byte> bytes) const {
    const uint64_t width = row_bytes(results_[result]);
    while (!bytes.empty()) {
      auto first = static_cast<int64_t>(offset / width);
      const auto take = [&](const Buffers& computed) {
        const auto part = std::span(computed[result]).subspan(offset - (first * width));
        const size_t count = std::min(part.size(), bytes.size());
        std::memcpy(bytes.data(), part.data(), count);
        offset += count;
        bytes = bytes.subspan(count);
      };
      if (!is_small_) {
        const auto end = static_cast<int64_t>((offset + bytes.size() + width - 1) / width);
        take(compute(first, std::min(end - first, step_)));
        continue;
      }
      first -= first % step_;
      const int64_t count = std::min(sources_[0].shape[0] - first, step_);
      const auto piece = RecentPieces::shared().find(this, first, count * row_bytes(results_));
      const std::scoped_lock lock(piece->computing);
      if (piece->results.empty()) piece->results = compute(first, count);
      take(piece->results);
    }
  }

  void verify() const {
    for (const TensorData& source : sources_) source.blob->verify();
  }

 private:
  Buffers compute(int64_t first, int64_t count) const {
    Buffers given;
    std::vector<const void*> sources;
    for (const TensorData& source : sources_) {
      std::byte* bytes = given.emplace_back(count * row_bytes(source)).data();
      sliced(source, 0, first, count).copy_to(bytes);
      sources.push_back(bytes);
    }
    Buffers made;
    std::vector<void*> results;
    for (const TensorData& result : results_)
      results.push_back(made.emplace_back(count * row_bytes(result)).data());
    kernel_(count, sources.data(), results.data());
    return made;
  }

  std::vector<TensorData> sources_, results_;
  RowKernel kernel_;
  int64_t step_ = rows_in_piece(std::max(row_bytes(sources_), row_bytes(results_)));
  bool is_small_ = row_bytes(results_) * 6 <= row_bytes(sources_);
};

class ResultBlob final : public Blob {
 public:
  ResultBlob(std::shared_ptr<const Transform> transform, size_t result)
      : transform_(std::move(transform)), result_(result) {}

  uint64_t size() const override { return transform_->size(result_); }
  void read(uint64_t offset, std::span<std::byte> bytes) const override {
    transform_->read(result_, offset, bytes);
  }
  void verify() const override { transform_->verify(); }

 private:
  std::shared_ptr<const Transform> transform_;
  size_t result_;
};

/// Magnitudes are ordered as their bits are, and a loop over ints is vectorised.
template <class Float, class Bits>
void add_magnitudes(const TensorData& data, Magnitude& found) {
  constexpr auto infinity = std::bit_cast<Bits>(std::numeric_limits<Float>::infinity());
  std::vector<Bits> elements(static_cast<size_t>(data.element_count()));
  data.copy_to(reinterpret_cast<std::byte*>(elements.data()));
  Bits largest = 0;
  Bits largest_finite = 0;
  for (const Bits element : elements) {
    const Bits size = element & std::numeric_limits<Bits>::max();
    largest = std::max(largest, size);
    largest_finite = std::max<Bits>(largest_finite, size & -static_cast<Bits>(size < infinity));
  }
  found.largest = std::max<double>(found.largest, std::bit_cast<Float>(largest_finite));
  found.is_finite &= largest < infinity;
}

}  // namespace

std::vector<TensorData> transform_lazily(std::vector<TensorData> sources,
                                         std::vector<TensorData> results, RowKernel kernel) {
  const auto transform =
      std::make_shared<const Transform>(std::move(sources), results, std::move(kernel));
  for (size_t i = 0; i < results.size(); ++i) {
    results[i].strides = contiguous_strides(results[i].shape);
    results[i].blob = std::make_shared<ResultBlob>(transform, i);
  }
  return results;
}

size_t outermost_axis(const TensorData& data) {
  size_t best = 0;
  for (size_t axis = 1; axis < data.shape.size(); ++axis) {
    if (data.shape[axis] > 1 && (data.shape[best] <= 1 || data.strides[axis] > data.strides[best]))
      best = axis;
  }
  return best;
}

TensorData with_axis_moved(const TensorData& data, size_t from, size_t to) {
  std::vector<int64_t> order(data.shape.size());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + static_cast<int64_t>(from));
  order.insert(order.begin() + static_cast<int64_t>(to), static_cast<int64_t>(from));
  return permuted(data, order);
}

TensorData contiguous_lazily(const TensorData& data) {
  TensorData rows = data;
  // A leading axis of 1 would make one row of it all.
  while (rows.shape.size() > 1 && rows.shape[0] == 1) {
    rows.shape.erase(rows.shape.begin());
    rows.strides.erase(rows.strides.begin());
  }
  const auto copy = [width = row_bytes(rows)](int64_t count, const void* const* sources,
                                              void* const* results) {
    std::memcpy(results[0], sources[0], count * width);
  };
  return *reshaped(transform_lazily({rows}, {{rows.dtype, rows.shape}}, copy)[0], data.shape);
}

Magnitude find_magnitude(const TensorData& data) {
  Magnitude found;
  if (data.element_count() == 0) return found;
  if (data.dtype != DType::float32 && data.dtype != DType::float64)
    return find_magnitude(cast_lazily(data, DType::float32));
  const TensorData rows =
      data.shape.empty() ? *reshaped(data, {1}) : with_axis_moved(data, outermost_axis(data), 0);
  const int64_t step = rows_in_piece(row_bytes(rows) * 8);
  for (int64_t first = 0; first < rows.shape[0]; first += step) {
    const TensorData piece = sliced(rows, 0, first, std::min(step, rows.shape[0] - first));
    if (data.dtype == DType::float32) add_magnitudes<float, int32_t>(piece, found);
    if (data.dtype == DType::float64) add_magnitudes<double, int64_t>(piece, found);
  }
  return found;
}

}  // namespace opweave::core
