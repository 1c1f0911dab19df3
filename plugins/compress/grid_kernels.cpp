#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <tuple>
#include <vector>

#include "grid.hpp"

#ifdef __x86_64__
#define WITH_WIDE_VECTORS [[gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define WITH_WIDE_VECTORS
#endif

namespace opweave::compress {
namespace {

/// Each is a lane of the vector loop, so no sum depends on how wide the vectors are.
constexpr int candidates = 32;
using Lanes = std::array<float, candidates>;

[[gnu::always_inline]] inline float nearest_within(float x, float lowest, float highest) {
  // From here on floats are whole, and unlike a call to round the sum is vectorised everywhere.
  constexpr float whole = 0x1.8p23F;
  x = x < lowest ? lowest : x;
  x = x > highest ? highest : x;
  return (x + whole) - whole;
}

struct Choice {
  float scale, zero;
};

/// Given the levels, the best scale is that of least squares, and leaves an error of
/// `sum(x * x) - sum(x * level)^2 / sum(level * level)`.
[[gnu::always_inline]] inline Choice choose_by_fitting(const Grid& grid,
                                                       std::span<const float> block) {
  float low = 0;
  float high = 0;
  for (const float x : block) std::tie(low, high) = std::pair(std::min(low, x), std::max(high, x));
  if (high - low < 1e-30F) return {1, 0};
  const auto lowest = static_cast<float>(grid.lowest);
  const auto highest = static_cast<float>(grid.highest);
  const float steps = highest - lowest;
  const bool has_zeros = grid.has_zeros != 0;
  // The first candidate spans the extremes exactly. The others clip a little, or leave room.
  const float spanning =
      has_zeros ? steps / (high - low) : 1 / std::max(high / highest, low / lowest);
  constexpr float spread = 0.4F;
  Lanes inverse;
  Lanes least;
  for (int i = 0; i < candidates; ++i) {
    const int place = ((has_zeros ? i - (i % 2) : i) + 8) % candidates;
    inverse[i] = spanning * (1 + (spread * static_cast<float>(place - 8) / candidates));
    const float centred = ((highest + lowest) - ((high + low) * inverse[i])) / 2;
    const float zero = nearest_within(centred + (i % 2 == 0 ? -0.5F : 0.5F), lowest, highest);
    least[i] = has_zeros ? lowest - zero : lowest;
  }
  Lanes products{};
  Lanes squares{};
  for (const float x : block) {
    for (int i = 0; i < candidates; ++i) {
      const float level = nearest_within(x * inverse[i], least[i], least[i] + steps);
      products[i] += level * x;
      squares[i] += level * level;
    }
  }
  std::array<double, candidates> gains;
  for (int i = 0; i < candidates; ++i)
    gains[i] = static_cast<double>(products[i]) * products[i] / std::max(squares[i], 1.0F);
  const auto best = std::ranges::max_element(gains) - gains.begin();
  return {products[best] / squares[best], lowest - least[best]};
}

/// Sums of many fine levels would lose in float32 what tells the candidates apart.
[[gnu::always_inline]] inline Choice choose_by_errors(const Grid& grid,
                                                      std::span<const float> block) {
  float largest = 0;
  for (const float x : block) largest = std::max(largest, std::abs(x));
  if (largest < 1e-30F) return {1, 0};
  const auto highest = static_cast<float>(grid.highest);
  Lanes inverse;
  for (int i = 0; i < candidates; ++i)
    inverse[i] = highest / largest * (1 + (static_cast<float>(i * i) / (candidates * highest * 4)));
  Lanes errors{};
  for (const float x : block) {
    for (int i = 0; i < candidates; ++i) {
      const float exact = x * inverse[i];
      const float error = exact - nearest_within(exact, -highest, highest);
      errors[i] += error * error;
    }
  }
  for (int i = 0; i < candidates; ++i) errors[i] *= std::pow(inverse[0] / inverse[i], 2.0F);
  return {1 / inverse[std::ranges::min_element(errors) - errors.begin()], 0};
}

/// Rounds the elements that are nearest to a tie the other way, until the errors of the row so far
/// sum to under half a step.
void balance(const Grid& grid, const float* weights, const float* scales, const int8_t* zeros,
             int8_t* levels) {
  std::vector<float> steps_off(grid.balanced_run);
  float total = 0;
  for (int64_t start = 0; start < grid.width; start += grid.balanced_run) {
    for (int64_t i = 0; i < grid.balanced_run; ++i) {
      const int64_t block = (start + i) / grid.block;
      const float error = (static_cast<float>(levels[start + i] - zeros[block]) * scales[block]) -
                          weights[start + i];
      const int8_t level = levels[start + i];
      const bool can_turn = error > 0 ? level > grid.lowest : level < grid.highest;
      steps_off[i] = can_turn ? error / scales[block] : 0;
      total += error;
    }
    while (true) {
      const auto worst =
          total > 0 ? std::ranges::max_element(steps_off) : std::ranges::min_element(steps_off);
      const int64_t i = start + (worst - steps_off.begin());
      const float step = std::copysign(scales[i / grid.block], total);
      if (*worst * total <= 0 || std::abs(total) <= std::abs(step) / 2) break;
      levels[i] = static_cast<int8_t>(levels[i] - (total > 0 ? 1 : -1));
      total -= step;
      *worst = 0;
    }
  }
}

}  // namespace

WITH_WIDE_VECTORS void choose_scales(const Grid& grid, int64_t rows, const float* weights,
                                     float* scales, int8_t* zeros) {
  for (int64_t row = 0; row < rows; ++row, weights += grid.width) {
    for (int64_t start = 0; start < grid.width; start += grid.block) {
      const std::span block(weights + start, std::min(grid.block, grid.width - start));
      auto [scale, zero] =
          grid.highest < 16 ? choose_by_fitting(grid, block) : choose_by_errors(grid, block);
      // Below its normal range float16 is coarse, and a scale that was rounded down would clip.
      if (grid.has_half_scales != 0)
        scale = static_cast<_Float16>(scale < 0x1p-14F ? scale + 0x1.01p-25F : scale);
      *scales++ = scale;
      *zeros++ = static_cast<int8_t>(zero);
    }
  }
}

WITH_WIDE_VECTORS void round_to_levels(const Grid& grid, int64_t rows, const float* weights,
                                       const float* scales, const int8_t* zeros, int8_t* levels) {
  const auto lowest = static_cast<float>(grid.lowest);
  const auto highest = static_cast<float>(grid.highest);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t start = 0; start < grid.width; start += grid.block) {
      const int64_t count = std::min(grid.block, grid.width - start);
      const float inverse = 1 / *scales++;
      const float zero = *zeros++;
      for (int64_t i = 0; i < count; ++i)
        levels[i] =
            static_cast<int8_t>(nearest_within((weights[i] * inverse) + zero, lowest, highest));
      weights += count;
      levels += count;
    }
    if (grid.balanced_run == 0) continue;
    balance(grid, weights - grid.width, scales - grid.blocks(), zeros - grid.blocks(),
            levels - grid.width);
  }
}

}  // namespace opweave::compress
