#include "core/graph/size.hpp"

#include <doctest/doctest.h>

#include <random>
#include <stdexcept>

using namespace opweave::core;

namespace {

int64_t python_floor(int64_t a, int64_t b) { return (a - (((a % b) + b) % b)) / b; }

}  // namespace

TEST_CASE("equal sizes get one form") {
  Sizes sizes;
  const Size a = sizes.symbol("a", Sizes::Origin::input, {1});
  const Size b = sizes.symbol("b", Sizes::Origin::input, {1});
  CHECK(sizes.floor_divide(sizes.multiply(sizes.add(a, b), sizes.multiply(a, 6)),
                           sizes.add(b, a)) == sizes.multiply(6, a));
  CHECK(sizes.floor_divide(sizes.floor_divide(a, 2), 3) == sizes.floor_divide(a, 6));
  CHECK(sizes.ceil_divide(a, 2) == sizes.floor_divide(sizes.add(a, 1), 2));
  CHECK(sizes.modulo(sizes.multiply(a, 4), 2) == 0);
  CHECK(sizes.min(a, sizes.add(a, b)) == a);
  CHECK(sizes.format(sizes.subtract(sizes.multiply(a, 2), 1)) == "2*a - 1");
  CHECK_THROWS_AS(sizes.multiply(INT64_MAX, 2), std::overflow_error);
}

TEST_CASE("random expressions keep their values, within their ranges") {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  const auto below = [&](int64_t count) { return static_cast<int64_t>(random() % count); };
  for (int trial = 0; trial < 2000; ++trial) {
    Sizes sizes;
    const int64_t length = 1 + below(9);
    const int64_t offset = below(19) - 9;
    std::vector<std::pair<Size, int64_t>> pool = {
        {sizes.symbol("length", Sizes::Origin::input, {1}, length), length},
        {sizes.symbol("offset", Sizes::Origin::data, {}, offset), offset}};
    for (int step = 0; step < 7; ++step) {
      const int64_t constant = below(13) - 6;
      const auto [a, x] = pool[below(std::ssize(pool))];
      const auto [b, y] =
          below(2) == 0 ? std::pair(Size(constant), constant) : pool[below(std::ssize(pool))];
      if (y == 0 || std::abs(x * y) > 10000) continue;
      const std::pair<Size, int64_t> results[] = {
          {sizes.add(a, b), x + y},
          {sizes.subtract(a, b), x - y},
          {sizes.multiply(a, b), x * y},
          {sizes.floor_divide(a, b), python_floor(x, y)},
          {sizes.modulo(a, b), x - (y * python_floor(x, y))},
          {sizes.min(a, b), std::min(x, y)},
          {sizes.max(a, b), std::max(x, y)}};
      const auto [size, value] = pool.emplace_back(results[below(7)]);
      INFO(sizes.format(size));
      REQUIRE(sizes.hint(size) == value);
      REQUIRE(sizes.range(size).lowest <= value);
      REQUIRE(sizes.range(size).highest >= value);
    }
  }
}
