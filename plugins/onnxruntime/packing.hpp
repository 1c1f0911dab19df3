// The bytes in which MatMulNBits takes its levels and zero points.
#pragma once

#include <cstdint>

struct Packing {
  /// The levels of a row, and its bytes, of which the last may be padding.
  int64_t width, bytes;
  int64_t bits;
};

/// Signed levels become unsigned ones, the first in the lowest bits.
void pack_rows(const Packing& packing, int64_t rows, const int8_t* levels, uint8_t* bytes);
