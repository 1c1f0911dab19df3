#include "core/read/enums.hpp"

#include <fmt/format.h>

#include "core/diagnostics/error.hpp"

namespace opweave::core {
namespace {

/// `table` has the meanings of the numbers from `first` on.
template <class T>
T look_up(Json code, const char* what, int64_t first, std::initializer_list<T> table) {
  const int64_t number = code.integer();
  if (number >= first && number - first < std::ssize(table)) return table.begin()[number - first];
  throw Error(fmt::format("it uses {} number {}, which opweave does not know", what, number),
              "a newer opweave may read it");
}

}  // namespace

DType read_dtype(Json code) {
  using enum DType;
  if (code.integer() == 9)
    throw Error("it uses complex32, which ONNX does not have", "use complex64 in the model");
  if (code.integer() < 28) {
    return look_up(code, "dtype", 1,
                   {uint8, int8, int16, int32, int64, float16, float32, float64, unknown, complex64,
                    complex128, boolean, bfloat16});
  }
  return look_up(code, "dtype", 28,
                 {uint16, float8_e4m3fn, float8_e5m2, float8_e4m3fnuz, float8_e5m2fnuz,
                  float8_e8m0fnu, uint32, uint64});
}

std::string read_layout(Json code) {
  return look_up<const char*>(
      code, "layout", 1,
      {"sparse_coo", "sparse_csr", "sparse_csc", "sparse_bsr", "sparse_bsc", "_mkldnn", "strided"});
}

std::string read_memory_format(Json code) {
  return look_up<const char*>(
      code, "memory format", 1,
      {"contiguous_format", "channels_last", "channels_last_3d", "preserve_format"});
}

}  // namespace opweave::core
