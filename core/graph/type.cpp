#include "core/graph/type.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace opweave::core {

std::optional<std::vector<int64_t>> Type::static_shape() const {
  if (!shape || !std::ranges::all_of(*shape, &Size::is_static)) return std::nullopt;
  return mapped(*shape, &Size::value);
}

std::string format(const Type& type, const Sizes& sizes) {
  std::vector<std::string> dims = {"..."};
  if (type.shape) dims = mapped(*type.shape, [&](Size size) { return sizes.format(size); });
  return fmt::format("{}{}[{}]", type.is_sequence ? "sequence of " : "", dtype_name(type.dtype),
                     fmt::join(dims, ", "));
}

std::optional<DType> dtype_from_name(std::string_view name) {
  for (int code = 1; code < detail::dtype_count; ++code) {
    if (name == detail::dtype_facts[code].name) return static_cast<DType>(code);
  }
  return std::nullopt;
}

std::optional<DType> dtype_from_scalar_type(int64_t code) {
  using enum DType;
  // Runs of dtypes with consecutive numbers, by the first one's.
  static const std::map<int64_t, std::vector<DType>> runs = {
      {0, {uint8, int8, int16, int32, int64, float16, float32, float64}},
      {9, {complex64, complex128, boolean}},
      {15, {bfloat16}},
      {23, {float8_e5m2, float8_e4m3fn, float8_e5m2fnuz, float8_e4m3fnuz, uint16, uint32, uint64}},
      {44, {float8_e8m0fnu}}};
  for (const auto& [first, run] : runs) {
    if (code >= first && code - first < std::ssize(run)) return run[code - first];
  }
  return std::nullopt;
}

}  // namespace opweave::core
