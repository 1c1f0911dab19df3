#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "core/tensor/elements.hpp"
#include "core/tensor/lazy.hpp"
#include "tests/core/sample_tensors.hpp"

namespace opweave::core {
namespace {

/// The elements of a view, found one by one.
std::vector<std::byte> slow_bytes(const TensorData& view) {
  const size_t width = element_size(view.dtype);
  std::vector<std::byte> bytes(view.byte_count());
  for (size_t i = 0; i < bytes.size() / width; ++i) {
    auto rest = static_cast<int64_t>(i);
    int64_t place = view.offset;
    for (size_t axis = view.shape.size(); axis-- > 0; rest /= view.shape[axis]) {
      place += rest % view.shape[axis] * view.strides[axis];
    }
    view.blob->read(static_cast<size_t>(place) * width, {&bytes[i * width], width});
  }
  return bytes;
}

double rounded(DType dtype, double value) {
  return TensorData::from_doubles(dtype, {}, {&value, 1})->to_doubles()[0];
}

TEST_CASE("any view gives its elements in row-major order") {
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed): tests repeat
  const auto below = [&](int64_t end) { return static_cast<int64_t>(random()) % end; };
  for (const DType dtype :
       {DType::uint8, DType::float16, DType::float32, DType::int64, DType::complex128}) {
    for (int attempt = 0; attempt < 30; ++attempt) {
      TensorData view = noise(dtype, {1 + below(3), 1 + below(40), 1 + below(40)});
      const auto axis = static_cast<size_t>(below(3));
      const int64_t size = view.shape[axis];
      if (attempt % 3 == 1) view = sliced(view, axis, size - 1, (size + 1) / 2, -2);
      if (attempt % 3 == 2) view = broadcast(sliced(view, axis, size - 1, 1), view.shape);
      Ints order = {0, 1, 2};
      std::ranges::shuffle(order, random);
      view = permuted(view, order);
      CHECK(view.bytes() == slow_bytes(view));
      CHECK(as_if_in_file(view).bytes() == slow_bytes(view));
    }
  }
}

TEST_CASE("a view wider than one read is put together from several") {
  const TensorData whole = as_if_in_file(noise(DType::float32, {70, 3001}));
  for (const TensorData& view : {permuted(whole, Ints{1, 0}), sliced(whole, 1, 5, 3)}) {
    CHECK(view.bytes() == slow_bytes(view));
  }
}

TEST_CASE("a reshape is a view only where strides can express it") {
  const TensorData turned = permuted(noise(DType::int32, {2, 3, 4}), Ints{2, 0, 1});
  for (const Ints& shape : {Ints{4, 6}, Ints{2, 2, 1, 3, 2}}) {
    CHECK(reshaped(turned, shape).value_or(noise(DType::int32, {})).bytes() == turned.bytes());
  }
  CHECK(!reshaped(turned, {8, 3}));
  CHECK(!reshaped(turned, {5, 5}));
}

TEST_CASE("every code of a narrow float survives a round trip through float32") {
  for (const DType dtype :
       {DType::float16, DType::bfloat16, DType::float8_e4m3fn, DType::float8_e4m3fnuz,
        DType::float8_e5m2, DType::float8_e5m2fnuz, DType::float8_e8m0fnu, DType::float4_e2m1}) {
    int changed = 0;
    for (int code = 0; code < (1 << bit_width(dtype)); ++code) {
      float value = 0;
      int again = 0;
      convert_elements(dtype, &code, DType::float32, &value, 1);
      convert_elements(DType::float32, &value, dtype, &again, 1);
      changed += static_cast<int>(again != code && !std::isnan(value));
    }
    CHECK_MESSAGE(changed == 0, dtype_name(dtype));
  }
}

TEST_CASE("floats round to the nearest, and ties to even") {
  CHECK(rounded(DType::float16, 2049) == 2048);
  CHECK(rounded(DType::float16, 2051) == 2052);
  CHECK(rounded(DType::float16, 65519) == 65504);
  CHECK(std::isinf(rounded(DType::float16, 65520)));
  CHECK(rounded(DType::float16, 0x1.8p-24) == 0x1p-23);
  CHECK(rounded(DType::float16, 0x1p-25) == 0);
  CHECK(rounded(DType::bfloat16, 257) == 256);
  CHECK(rounded(DType::bfloat16, -259) == -260);
  CHECK(rounded(DType::float8_e4m3fn, 17) == 16);
  CHECK(rounded(DType::float8_e4m3fn, 450) == 448);
  CHECK(rounded(DType::float8_e5m2, 57344) == 57344);
  CHECK(std::isnan(rounded(DType::float16, NAN)));
}

TEST_CASE("integers are cut toward zero and wrap around") {
  CHECK(rounded(DType::int32, -2.9) == -2);
  CHECK(rounded(DType::boolean, 0.1) == 1);
  CHECK(rounded(DType::uint64, 0x1p63) == 0x1p63);
  CHECK(ints({-1, 256}, DType::uint8).to_ints() == Ints{255, 0});
  CHECK(ints({-8, 7, 8}, DType::int4).to_ints() == Ints{-8, 7, -8});
  CHECK(ints({INT64_MAX}).to_ints() == Ints{INT64_MAX});
}

TEST_CASE("lazy casts and scales combine with views") {
  const TensorData turned = permuted(floats({1, 2, 3, 4, 5, 6}, {2, 3}), Ints{1, 0});
  CHECK(cast_lazily(turned, DType::float16).to_doubles() == Doubles{1, 4, 2, 5, 3, 6});
  const TensorData scaled = scale_lazily(turned, 0, {1, 10, 100}).value_or(turned);
  CHECK(scaled.to_doubles() == Doubles{1, 4, 20, 50, 300, 600});
  CHECK(sliced(permuted(scaled, Ints{1, 0}), 1, 1, 2).to_doubles() == Doubles{20, 300, 50, 600});
  CHECK(!scale_lazily(sliced(turned, 0, 0, 2, 2), 0, {1, 2}));
}

TEST_CASE("narrow integers are packed with the first in the lowest bits") {
  CHECK(pack_lazily(ints({1, -1, 3}, DType::int4)).to_ints() == Ints{0xf1, 0x03});
  CHECK(pack_lazily(ints({1, 2, 3, 0, 2}, DType::uint2)).to_ints() == Ints{0x39, 0x02});
  TensorData matrix = ints({1, 2, 3, 4, 5, 6}, DType::uint4);
  matrix.shape = {2, 3};
  matrix.strides = {1, 2};
  CHECK(sliced(pack_lazily(matrix), 0, 1, 2).to_ints() == Ints{0x25, 0x64});
}

}  // namespace
}  // namespace opweave::core
