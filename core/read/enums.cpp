#include "core/read/enums.hpp"

#include <fmt/format.h>

#include <span>

#include "core/diagnostics/error.hpp"

namespace opweave::core {
namespace {

template <class T>
T look_up(std::span<const std::pair<int64_t, T>> table, Json code, const char* what) {
  const int64_t wanted = code.integer();
  for (const auto& [number, meaning] : table) {
    if (number == wanted) return meaning;
  }
  throw Error(fmt::format("it uses {} number {}, which opweave does not know", what, wanted),
              "a newer opweave may read it");
}

}  // namespace

DType read_dtype(Json code) {
  using enum DType;
  static constexpr std::pair<int64_t, DType> table[] = {{7, float32},
                                                        {5, int64},
                                                        {12, boolean},
                                                        {6, float16},
                                                        {13, bfloat16},
                                                        {8, float64},
                                                        {1, uint8},
                                                        {2, int8},
                                                        {3, int16},
                                                        {4, int32},
                                                        {10, complex64},
                                                        {11, complex128},
                                                        {28, uint16},
                                                        {29, float8_e4m3fn},
                                                        {30, float8_e5m2},
                                                        {31, float8_e4m3fnuz},
                                                        {32, float8_e5m2fnuz},
                                                        {33, float8_e8m0fnu},
                                                        {34, uint32},
                                                        {35, uint64}};
  if (code.integer() == 9) {
    throw Error("it uses complex32, which ONNX does not have", "use complex64 in the model");
  }
  return look_up<DType>(table, code, "dtype");
}

std::string read_layout(Json code) {
  static constexpr std::pair<int64_t, const char*> table[] = {
      {7, "strided"},    {1, "sparse_coo"}, {2, "sparse_csr"}, {3, "sparse_csc"},
      {4, "sparse_bsr"}, {5, "sparse_bsc"}, {6, "_mkldnn"}};
  return look_up<const char*>(table, code, "layout");
}

std::string read_memory_format(Json code) {
  static constexpr std::pair<int64_t, const char*> table[] = {{1, "contiguous_format"},
                                                              {2, "channels_last"},
                                                              {3, "channels_last_3d"},
                                                              {4, "preserve_format"}};
  return look_up<const char*>(table, code, "memory format");
}

}  // namespace opweave::core
