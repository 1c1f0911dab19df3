#include "core/tensor/elements.hpp"

#include <array>
#include <cstring>
#include <string>

#include "core/diagnostics/error.hpp"
#include "core/tensor/small_floats.hpp"
#include "core/tensor/tensor_data.hpp"

namespace opweave::core {
namespace {

template <class From, class To, class Function>
[[gnu::always_inline]] inline void transform(const void* source, void* destination, size_t count,
                                             Function function) {
  const auto* __restrict from = static_cast<const std::byte*>(source);
  auto* __restrict to = static_cast<std::byte*>(destination);
  for (size_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, from + (i * sizeof(From)), sizeof(From));
    const auto result = static_cast<To>(function(value));
    std::memcpy(to + (i * sizeof(To)), &result, sizeof(To));
  }
}

constexpr auto unchanged = [](auto value) { return value; };

// x86's baseline has no instruction for float16, and the call in its place takes ten times as long.
#ifdef __x86_64__
[[gnu::target_clones("arch=x86-64-v3", "default")]]
#endif
void convert_float16(bool widens, const void* source, void* destination, size_t count) {
  if (widens) return transform<_Float16, float>(source, destination, count, unchanged);
  transform<float, _Float16>(source, destination, count, unchanged);
}

/// The low bits of the value's whole part, which every integer type is cut from.
template <class Wide>
uint64_t integer_bits(Wide value) {
  if constexpr (std::is_floating_point_v<Wide>) {
    if (!(value >= Wide{-0x1p63} && value < Wide{0x1p64})) return uint64_t{1} << 63;
    if (value < 0) return static_cast<uint64_t>(static_cast<int64_t>(value));
  }
  return static_cast<uint64_t>(value);
}

template <class Wide>
void narrow(const void* source, DType to, void* destination, size_t count) {
  const auto as = [&]<class To>(To, auto function) {
    transform<Wide, To>(source, destination, count, function);
  };
  const auto whole = [](Wide value) { return integer_bits(value); };
  const int bits = bit_width(to);
  if (to == DType::boolean) return as(uint8_t{}, [](Wide value) { return value != 0; });
  if (is_integer(to)) {
    if (bits == 64) return as(uint64_t{}, whole);
    if (bits == 32) return as(uint32_t{}, whole);
    if (bits == 16) return as(uint16_t{}, whole);
    // A signed type of under 8 bits is kept as the int8 of the same value.
    const int sign = is_unsigned(to) ? 0 : 1 << (bits - 1);
    return as(uint8_t{}, [=](Wide value) {
      return (static_cast<int>(whole(value) & ((1U << bits) - 1)) ^ sign) - sign;
    });
  }
  if (to == DType::float64) return as(double{}, unchanged);
  if (to == DType::float32) return as(float{}, unchanged);
  if constexpr (std::is_same_v<Wide, float>) {
    if (to == DType::float16) return convert_float16(false, source, destination, count);
    if (to == DType::bfloat16) return as(uint16_t{}, [](float x) { return encode_bfloat16(x); });
    as(uint8_t{}, [format = TinyFloat::of(to)](float value) { return format.encode(value); });
  }
}

void widen_integers(DType from, const void* source, void* wide, size_t count) {
  const auto as = [&]<class From>(From, auto function) {
    transform<From, int64_t>(source, wide, count, function);
  };
  const int bits = bit_width(from);
  if (from == DType::boolean) return as(uint8_t{}, [](uint8_t value) { return value != 0; });
  if (from == DType::int32) return as(int32_t{}, unchanged);
  if (from == DType::uint32) return as(uint32_t{}, unchanged);
  if (from == DType::int16) return as(int16_t{}, unchanged);
  if (from == DType::uint16) return as(uint16_t{}, unchanged);
  const int sign = is_unsigned(from) ? 0 : 1 << (bits - 1);
  as(uint8_t{}, [=](uint8_t value) { return ((value & ((1 << bits) - 1)) ^ sign) - sign; });
}

void widen_floats(DType from, const void* source, void* wide, size_t count) {
  if (from == DType::float16) {
    convert_float16(true, source, wide, count);
  } else if (from == DType::bfloat16) {
    transform<uint16_t, float>(source, wide, count, [](uint16_t c) { return decode_bfloat16(c); });
  } else {
    const TinyFloat format = TinyFloat::of(from);
    transform<uint8_t, float>(source, wide, count, [&](uint8_t c) { return format.decode(c); });
  }
}

/// Goes through a wider type, in blocks that stay in the cache.
template <class Wide>
void convert_through(DType wide, DType from, const void* source, DType to, void* destination,
                     size_t count) {
  std::array<Wide, 1024> block;
  for (size_t done = 0; done < count; done += block.size()) {
    const size_t length = std::min(block.size(), count - done);
    convert_elements(from, static_cast<const std::byte*>(source) + (done * element_size(from)),
                     wide, block.data(), length);
    convert_elements(wide, block.data(), to,
                     static_cast<std::byte*>(destination) + (done * element_size(to)), length);
  }
}

}  // namespace

void convert_elements(DType from, const void* source, DType to, void* destination, size_t count) {
  if (!is_convertible(from) || !is_convertible(to)) {
    throw Declined(std::string("cannot convert a constant from ") + dtype_name(from) + " to " +
                   dtype_name(to));
  }
  if (count == 0) return;
  if (from == to)
    return static_cast<void>(std::memcpy(destination, source, count * element_size(to)));
  if (from == DType::float32) return narrow<float>(source, to, destination, count);
  const bool is_small_float = is_floating(from) && from != DType::float64;
  if (is_small_float && to == DType::float32) return widen_floats(from, source, destination, count);
  // PyTorch rounds to float32 first.
  if (is_small_float || (is_floating(to) && bit_width(to) < 32))
    return convert_through<float>(DType::float32, from, source, to, destination, count);
  if (from == DType::float64) return narrow<double>(source, to, destination, count);
  if (from == DType::int64) return narrow<int64_t>(source, to, destination, count);
  if (from == DType::uint64) return narrow<uint64_t>(source, to, destination, count);
  if (to == DType::int64) return widen_integers(from, source, destination, count);
  convert_through<int64_t>(DType::int64, from, source, to, destination, count);
}

}  // namespace opweave::core
