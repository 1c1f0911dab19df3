#include <algorithm>

#include "packing.hpp"

void pack_rows(const Packing& packing, int64_t rows, const int8_t* levels, uint8_t* bytes) {
  const int64_t width = packing.width;
  for (int64_t row = 0; row < rows; ++row, levels += width, bytes += packing.bytes) {
    std::fill_n(bytes, packing.bytes, packing.bits == 8 ? 0x80 : 0x88);
    if (packing.bits == 8) {
      for (int64_t i = 0; i < width; ++i) bytes[i] = static_cast<uint8_t>(levels[i] + 128);
      continue;
    }
    for (int64_t i = 0; i < width / 2; ++i)
      bytes[i] = static_cast<uint8_t>((levels[2 * i] + 8) | ((levels[(2 * i) + 1] + 8) << 4));
    if (width % 2 != 0) bytes[width / 2] = static_cast<uint8_t>((levels[width - 1] + 8) | 0x80);
  }
}
