// The bits of the floats that no compiler converts quickly. They round to the nearest, ties to
// even.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <opweave/dtype.hpp>

namespace opweave::core {

// Loops over these are vectorised, while each conversion of the compiler's __bf16 is a call.

inline float decode_bfloat16(uint16_t code) { return std::bit_cast<float>(uint32_t{code} << 16); }

inline uint16_t encode_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  return static_cast<uint16_t>((bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : rounded);
}

/// A float of 8 bits or fewer. Codes are those of positive numbers.
struct TinyFloat {
  int mantissa_bits = 0;
  int bias = 0;
  /// The bit of the sign, if there is one.
  int sign = 0;
  int largest = 0;
  /// What a larger number becomes.
  int overflow = 0;
  int nan = 0;
  bool has_infinity = false;

  static constexpr TinyFloat of(DType dtype) {
    switch (dtype) {
      case DType::float8_e4m3fn:
        return {3, 7, 0x80, 0x7e, 0x7e, 0x7f};
      case DType::float8_e4m3fnuz:
        return {3, 8, 0x80, 0x7f, 0x80, 0x80};
      case DType::float8_e5m2:
        return {2, 15, 0x80, 0x7b, 0x7c, 0x7f, true};
      case DType::float8_e5m2fnuz:
        return {2, 16, 0x80, 0x7f, 0x80, 0x80};
      case DType::float8_e8m0fnu:
        return {0, 127, 0, 0xfe, 0xff, 0xff};
      default:
        return {1, 1, 0x8, 0x7, 0x7, 0x7};
    }
  }

  bool has_negative_zero() const { return nan != sign; }

  float decode(uint8_t code) const {
    const int magnitude = code & ~sign;
    float value = std::numeric_limits<float>::quiet_NaN();
    if (code == sign && !has_negative_zero()) return value;
    if (has_infinity && magnitude == overflow) value = std::numeric_limits<float>::infinity();
    if (magnitude <= largest) {
      // A format with no mantissa has no subnormals either.
      const int exponent = std::max(magnitude >> mantissa_bits, mantissa_bits == 0 ? 0 : 1);
      const int significand = magnitude - ((exponent - 1) * (1 << mantissa_bits));
      value = std::ldexp(static_cast<float>(significand), exponent - bias - mantissa_bits);
    }
    return (code & sign) != 0 ? -value : value;
  }

  uint8_t encode(float value) const {
    int code = std::isnan(value) ? nan : overflow;
    if (std::isfinite(value)) {
      const int least = mantissa_bits == 0 ? 0 : 1;
      const int exponent = value == 0 ? least : std::max(std::ilogb(value) + bias, least);
      const float steps = std::rint(std::ldexp(std::abs(value), mantissa_bits + bias - exponent));
      code = std::max(((exponent - 1) * (1 << mantissa_bits)) + static_cast<int>(steps), 0);
      if (code > largest) code = overflow;
    }
    const bool is_signed = std::signbit(value) && (code != 0 || has_negative_zero());
    return static_cast<uint8_t>(is_signed ? code | sign : code);
  }
};

}  // namespace opweave::core
