// Moves the parts of a file to where they belong, on two threads and in bounded memory.
#include <atomic>
#include <future>
#include <mutex>

#include "core/system/buffer.hpp"
#include "core/tensor/lazy.hpp"
#include "core/write/file_plan.hpp"

namespace opweave::core {
namespace {

/// For a plain copy: small enough to stay in the cache between reading and writing.
constexpr uint64_t copy_bytes = 512 << 10;
/// For a transpose, whose pieces must be large for both the reads and the writes to be long.
constexpr uint64_t rearrange_bytes = 12 << 20;
constexpr uint64_t shortest_write = 32 << 10;
constexpr uint64_t second_thread_from = 2 << 20;

/// A box of a part's elements.
struct Piece {
  const FilePlan::Part* part;
  TensorData view;
  /// Of its first element in the file.
  uint64_t position;
};

/// The outermost axis from which on a box of `shape` lies in one stretch of the file.
size_t first_unbroken_axis(const std::vector<int64_t>& shape, const TensorData& whole) {
  size_t axis = shape.size();
  while (axis > 0 && shape[axis - 1] == whole.shape[axis - 1]) --axis;
  return axis == 0 ? 0 : axis - 1;
}

uint64_t stretch_bytes(const std::vector<int64_t>& shape, const TensorData& whole) {
  uint64_t bytes = element_size(whole.dtype);
  for (size_t axis = first_unbroken_axis(shape, whole); axis < shape.size(); ++axis) {
    bytes *= static_cast<uint64_t>(shape[axis]);
  }
  return bytes;
}

/// The outermost axis of the source, so that it is read once and in order; but that of the file if
/// the writes would get short.
size_t axis_to_halve(const Piece& piece) {
  const TensorData& view = piece.view;
  size_t outermost = 0;
  while (view.shape[outermost] == 1) ++outermost;
  size_t widest = outermost;
  for (size_t axis = outermost; axis < view.shape.size(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] > view.strides[widest]) widest = axis;
  }
  std::vector<int64_t> half = view.shape;
  half[widest] /= 2;
  return stretch_bytes(half, piece.part->data) >= shortest_write ? widest : outermost;
}

void split(Piece piece, std::vector<Piece>& pieces) {
  const TensorData& whole = piece.part->data;
  if (piece.view.byte_count() <= (whole.is_contiguous() ? copy_bytes : rearrange_bytes)) {
    pieces.push_back(std::move(piece));
    return;
  }
  const size_t axis = axis_to_halve(piece);
  const int64_t count = piece.view.shape[axis];
  const int64_t half = count / 2;
  const auto skipped = static_cast<uint64_t>(half * contiguous_strides(whole.shape)[axis]);
  split({piece.part, sliced(piece.view, axis, 0, half), piece.position}, pieces);
  split({piece.part, sliced(piece.view, axis, half, count - half),
         piece.position + (skipped * element_size(whole.dtype))},
        pieces);
}

/// Where the elements lie, or else a copy of them in `buffer`.
std::span<const std::byte> load(const TensorData& view, Buffer& buffer) {
  const size_t size = view.byte_count();
  if (view.is_contiguous() && view.blob->address() != nullptr)
    return {view.blob->address() + (view.offset * element_size(view.dtype)), size};
  const std::span<std::byte> bytes = buffer.get(size <= copy_bytes ? copy_bytes : rearrange_bytes);
  view.copy_to(bytes.data());
  return bytes.first(size);
}

void store(const Piece& piece, std::span<const std::byte> bytes, const Sink& sink) {
  const TensorData& whole = piece.part->data;
  const std::vector<int64_t>& shape = piece.view.shape;
  const std::vector<int64_t> strides = contiguous_strides(whole.shape);
  const size_t outer_axes = first_unbroken_axis(shape, whole);
  const uint64_t stretch = stretch_bytes(shape, whole);
  for (uint64_t done = 0; done < bytes.size(); done += stretch) {
    auto index = static_cast<int64_t>(done / stretch);
    int64_t element = 0;
    for (size_t axis = outer_axes; axis-- > 0; index /= shape[axis]) {
      element += index % shape[axis] * strides[axis];
    }
    sink(piece.position + (element * element_size(whole.dtype)), bytes.subspan(done, stretch));
  }
}

}  // namespace

void stream_file(const FilePlan& plan, const Sink& sink,
                 const std::function<void(uint64_t)>& progress) {
  std::vector<Piece> pieces;
  for (const FilePlan::Part& part : plan.parts) split({&part, part.data, part.position}, pieces);

  std::mutex turn;
  std::atomic<size_t> next = 0;
  std::atomic<uint64_t> done = 0;
  const auto work = [&](bool reports) {
    try {
      Buffer buffer;
      for (size_t i = next++; i < pieces.size(); i = next++) {
        const std::span<const std::byte> bytes = load(pieces[i].view, buffer);
        // The system takes writes to a file one at a time, and makes the other writer spin.
        std::unique_lock lock(turn);
        store(pieces[i], bytes, sink);
        lock.unlock();
        done += bytes.size();
        if (reports && progress) progress(done);
      }
    } catch (...) {
      next = pieces.size();
      throw;
    }
  };
  // One thread prepares a piece while the other writes.
  std::future<void> second;
  if (plan.size >= second_thread_from) second = std::async(std::launch::async, work, false);
  work(true);
  if (second.valid()) second.get();

  for (const FilePlan::Part& part : plan.parts) part.data.blob->verify();
  if (progress) progress(plan.size);
}

}  // namespace opweave::core
