#include "core/graph/type.hpp"

namespace opweave::core {

std::optional<std::vector<int64_t>> Type::static_shape() const {
  if (!shape) return std::nullopt;
  std::vector<int64_t> sizes;
  for (const Size size : *shape) {
    if (!size.is_static()) return std::nullopt;
    sizes.push_back(size.value());
  }
  return sizes;
}

std::string format(const Type& type, const Sizes& sizes) {
  std::string dims = type.shape ? "" : "...";
  for (const Size size : type.shape.value_or(Shape{})) {
    dims += (dims.empty() ? "" : ", ") + sizes.format(size);
  }
  return (type.is_sequence ? "sequence of " : "") + (dtype_name(type.dtype) + ("[" + dims + "]"));
}

std::optional<DType> dtype_from_name(std::string_view name) {
  for (int code = 1; code < detail::dtype_count; ++code) {
    if (name == detail::dtype_facts[code].name) return static_cast<DType>(code);
  }
  return std::nullopt;
}

std::optional<DType> dtype_from_scalar_type(int64_t code) {
  using enum DType;
  static const std::map<int64_t, DType> dtypes = {{0, uint8},
                                                  {1, int8},
                                                  {2, int16},
                                                  {3, int32},
                                                  {4, int64},
                                                  {5, float16},
                                                  {6, float32},
                                                  {7, float64},
                                                  {9, complex64},
                                                  {10, complex128},
                                                  {11, boolean},
                                                  {15, bfloat16},
                                                  {23, float8_e5m2},
                                                  {24, float8_e4m3fn},
                                                  {25, float8_e5m2fnuz},
                                                  {26, float8_e4m3fnuz},
                                                  {27, uint16},
                                                  {28, uint32},
                                                  {29, uint64},
                                                  {44, float8_e8m0fnu}};
  const auto found = dtypes.find(code);
  return found == dtypes.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace opweave::core
