// Element types.
#pragma once

#include <cstdint>

namespace opweave {

/// Numbered as in ONNX, named as in PyTorch.
enum class DType : std::int32_t {  // NOLINT(performance-enum-size): the C interface's width
  unknown = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  string = 8,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  complex64 = 14,
  complex128 = 15,
  bfloat16 = 16,
  float8_e4m3fn = 17,
  float8_e4m3fnuz = 18,
  float8_e5m2 = 19,
  float8_e5m2fnuz = 20,
  uint4 = 21,
  int4 = 22,
  float4_e2m1 = 23,
  float8_e8m0fnu = 24,
  uint2 = 25,
  int2 = 26,
};

namespace detail {

struct DTypeFacts {
  const char* name;
  int bits;
  char family;  // f: floating, i: signed, u: unsigned, b: bool, c: complex
};

inline constexpr DTypeFacts dtype_facts[] = {
    {"unknown", 0, '?'},
    {"float32", 32, 'f'},
    {"uint8", 8, 'u'},
    {"int8", 8, 'i'},
    {"uint16", 16, 'u'},
    {"int16", 16, 'i'},
    {"int32", 32, 'i'},
    {"int64", 64, 'i'},
    {"string", 8, '?'},
    {"bool", 8, 'b'},
    {"float16", 16, 'f'},
    {"float64", 64, 'f'},
    {"uint32", 32, 'u'},
    {"uint64", 64, 'u'},
    {"complex64", 64, 'c'},
    {"complex128", 128, 'c'},
    {"bfloat16", 16, 'f'},
    {"float8_e4m3fn", 8, 'f'},
    {"float8_e4m3fnuz", 8, 'f'},
    {"float8_e5m2", 8, 'f'},
    {"float8_e5m2fnuz", 8, 'f'},
    {"uint4", 4, 'u'},
    {"int4", 4, 'i'},
    {"float4_e2m1", 4, 'f'},
    {"float8_e8m0fnu", 8, 'f'},
    {"uint2", 2, 'u'},
    {"int2", 2, 'i'},
};

inline constexpr int dtype_count = sizeof(dtype_facts) / sizeof(DTypeFacts);

constexpr const DTypeFacts& facts(DType dtype) {
  const auto code = static_cast<int>(dtype);
  return dtype_facts[code > 0 && code < dtype_count ? code : 0];
}

}  // namespace detail

constexpr const char* dtype_name(DType dtype) { return detail::facts(dtype).name; }
constexpr int bit_width(DType dtype) { return detail::facts(dtype).bits; }
constexpr bool is_floating(DType dtype) { return detail::facts(dtype).family == 'f'; }
constexpr bool is_complex(DType dtype) { return detail::facts(dtype).family == 'c'; }
constexpr bool is_unsigned(DType dtype) { return detail::facts(dtype).family == 'u'; }
/// True of signed and unsigned integers, but not of bool.
constexpr bool is_integer(DType dtype) {
  return detail::facts(dtype).family == 'i' || is_unsigned(dtype);
}
/// The 16-bit floats, which PyTorch's kernels widen to float32 while they compute.
constexpr bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }

/// The type of a complex number's parts; any other type is its own.
constexpr DType real_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex128 ? DType::float64 : DType::float32;
}

/// The narrowest complex type that holds `dtype`.
constexpr DType complex_dtype(DType dtype) {
  return real_dtype(dtype) == DType::float64 ? DType::complex128 : DType::complex64;
}

}  // namespace opweave
