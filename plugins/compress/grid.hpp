// Rounds rows of floats to a few levels: `weight = (level - zero) * scale`, block by block.
#pragma once

#include <cstdint>

namespace opweave::compress {

/// A kernel's bytes identify it, so all members have one width and leave no padding.
struct Grid {
  int64_t blocks() const { return (width + block - 1) / block; }

  /// The elements of a row, and those of them that share a scale.
  int64_t width, block;
  int64_t lowest, highest;
  /// Without, each zero is 0.
  int64_t has_zeros;
  /// The scales will be stored as float16.
  int64_t has_half_scales;
  /// If not 0, the errors of each run of so many elements are to cancel.
  int64_t balanced_run;
};

/// Tries many scales and zeros for each block, and keeps those that leave the least squared error.
void choose_scales(const Grid& grid, int64_t rows, const float* weights, float* scales,
                   int8_t* zeros);

void round_to_levels(const Grid& grid, int64_t rows, const float* weights, const float* scales,
                     const int8_t* zeros, int8_t* levels);

}  // namespace opweave::compress
