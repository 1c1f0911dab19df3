#include "core/tensor/strided_copy.hpp"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

namespace opweave::core {
namespace {

constexpr int64_t cache_line = 64;

/// Transposes squares of elements of type T, a row to a 16-byte vector.
template <class T>
struct Square {
  typedef T Row __attribute__((vector_size(16)));  // NOLINT(modernize-use-using): GCC drops it
  static constexpr int64_t side = 16 / sizeof(T);

  template <size_t first, size_t... lane>
  static Row interleave(Row a, Row b, std::index_sequence<lane...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (first + (lane / 2) + ((lane % 2) * side))...);
  }

  static void transpose(const std::byte* source, int64_t source_step, std::byte* destination,
                        int64_t destination_step) {
    constexpr std::make_index_sequence<side> lanes;
    Row rows[side];
    for (int64_t i = 0; i < side; ++i) std::memcpy(&rows[i], source + (i * source_step), 16);
    // Each perfect shuffle rotates the bits of (row, column) by one place.
#pragma GCC unroll 4
    for (int64_t round = 1; round < side; round *= 2) {
      Row shuffled[side];
      for (int64_t i = 0; i < side / 2; ++i) {
        shuffled[2 * i] = interleave<0>(rows[i], rows[i + (side / 2)], lanes);
        shuffled[(2 * i) + 1] = interleave<side / 2>(rows[i], rows[i + (side / 2)], lanes);
      }
      for (int64_t i = 0; i < side; ++i) rows[i] = shuffled[i];
    }
    for (int64_t i = 0; i < side; ++i) {
      std::memcpy(destination + (i * destination_step), &rows[i], 16);
    }
  }
};

template <size_t width>
void copy_each(const std::byte* source, std::byte* destination, CopyAxis outer, CopyAxis inner) {
  for (int64_t i = 0; i < outer.count; ++i) {
    const std::byte* from = source + (i * outer.source_step);
    std::byte* to = destination + (i * outer.destination_step);
    for (int64_t j = 0; j < inner.count; ++j) {
      std::memcpy(to + (j * inner.destination_step), from + (j * inner.source_step), width);
    }
  }
}

/// Transposes a square whose rows are whole cache lines. Rows of weights are often a power of two
/// apart and so evict each other; going through a buffer touches each line only once.
template <class T>
void transpose_tile(const std::byte* source, int64_t source_step, std::byte* destination,
                    int64_t destination_step) {
  constexpr int64_t width = sizeof(T);
  constexpr int64_t side = cache_line / width;
  alignas(cache_line) std::byte tile[side * cache_line];
  for (int64_t i = 0; i < side; i += Square<T>::side) {
    for (int64_t j = 0; j < side; j += Square<T>::side) {
      Square<T>::transpose(source + (i * source_step) + (j * width), source_step,
                           tile + (j * cache_line) + (i * width), cache_line);
    }
  }
  for (int64_t j = 0; j < side; ++j) {
    std::memcpy(destination + (j * destination_step), tile + (j * cache_line), cache_line);
  }
}

/// `outer` is contiguous in the source, and `inner` in the destination.
template <class T>
void transpose(const std::byte* source, std::byte* destination, CopyAxis outer, CopyAxis inner) {
  constexpr int64_t width = sizeof(T);
  constexpr int64_t side = cache_line / width;
  constexpr int64_t band = 256;
  const int64_t rows = outer.count - (outer.count % side);
  const int64_t columns = inner.count - (inner.count % side);
  for (int64_t first = 0; first < columns; first += band) {
    for (int64_t i = 0; i < rows; i += side) {
      for (int64_t j = first; j < std::min(first + band, columns); j += side) {
        std::byte* to = destination + (i * outer.destination_step) + (j * width);
        // The hardware does not foresee the jumps from row to row.
        for (int64_t ahead = side; ahead < 2 * side && i + ahead < rows; ++ahead) {
          __builtin_prefetch(to + (ahead * outer.destination_step), 1);
        }
        transpose_tile<T>(source + (i * width) + (j * inner.source_step), inner.source_step, to,
                          outer.destination_step);
      }
    }
  }
  if (columns < inner.count) {
    copy_each<width>(source + (columns * inner.source_step), destination + (columns * width), outer,
                     {inner.count - columns, inner.source_step, width});
  }
  if (rows < outer.count) {
    copy_each<width>(source + (rows * width), destination + (rows * outer.destination_step),
                     {outer.count - rows, width, outer.destination_step},
                     {columns, inner.source_step, width});
  }
}

template <class T>
void copy_plane_of(const std::byte* source, std::byte* destination, CopyAxis outer,
                   CopyAxis inner) {
  if (outer.source_step == sizeof(T) && inner.destination_step == sizeof(T)) {
    transpose<T>(source, destination, outer, inner);
  } else {
    copy_each<sizeof(T)>(source, destination, outer, inner);
  }
}

void copy_plane(const std::byte* source, std::byte* destination, CopyAxis outer, CopyAxis inner,
                int64_t width) {
  if (inner.source_step == width && inner.destination_step == width) {
    for (int64_t i = 0; i < outer.count; ++i) {
      std::memcpy(destination + (i * outer.destination_step), source + (i * outer.source_step),
                  static_cast<size_t>(inner.count * width));
    }
    return;
  }
  switch (width) {
    case 1:
      return copy_plane_of<uint8_t>(source, destination, outer, inner);
    case 2:
      return copy_plane_of<uint16_t>(source, destination, outer, inner);
    case 4:
      return copy_plane_of<uint32_t>(source, destination, outer, inner);
    case 8:
      return copy_plane_of<uint64_t>(source, destination, outer, inner);
    default:
      return copy_each<16>(source, destination, outer, inner);
  }
}

void copy_planes(const std::byte* source, std::byte* destination, std::span<const CopyAxis> axes,
                 int64_t width) {
  if (axes.size() == 2) return copy_plane(source, destination, axes[0], axes[1], width);
  for (int64_t i = 0; i < axes[0].count; ++i) {
    copy_planes(source + (i * axes[0].source_step), destination + (i * axes[0].destination_step),
                axes.subspan(1), width);
  }
}

/// In the destination's order, with neighbours merged where they step as one; two at least.
std::vector<CopyAxis> simplify(std::span<const CopyAxis> axes) {
  std::vector<CopyAxis> sorted(axes.begin(), axes.end());
  std::erase_if(sorted, [](const CopyAxis& axis) { return axis.count == 1; });
  std::ranges::sort(sorted, std::greater{}, &CopyAxis::destination_step);
  std::vector<CopyAxis> merged;
  for (const CopyAxis& axis : sorted) {
    if (!merged.empty() && merged.back().source_step == axis.source_step * axis.count &&
        merged.back().destination_step == axis.destination_step * axis.count) {
      merged.back() = {merged.back().count * axis.count, axis.source_step, axis.destination_step};
    } else {
      merged.push_back(axis);
    }
  }
  if (merged.size() < 2) merged.insert(merged.begin(), 2 - merged.size(), CopyAxis{});
  return merged;
}

}  // namespace

void strided_copy(const std::byte* source, std::byte* destination, std::span<const CopyAxis> axes,
                  size_t width) {
  const auto step = static_cast<int64_t>(width);
  std::vector<CopyAxis> order = simplify(axes);
  const auto last = order.end() - 1;
  const auto dense = std::ranges::find(order.begin(), last, step, &CopyAxis::source_step);
  if (dense != last) std::rotate(dense, dense + 1, last);
  copy_planes(source, destination, order, step);
}

}  // namespace opweave::core
