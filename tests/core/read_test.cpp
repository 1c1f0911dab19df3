#include <doctest/doctest.h>

#include "core/read/checksum.hpp"
#include "core/read/size_parser.hpp"
#include "core/read/weights.hpp"
#include "tests/core/sample_tensors.hpp"

namespace opweave::core {
namespace {

using namespace std::string_literals;

std::string symbol(const std::string& name) { return "Symbol('" + name + "', integer=True)"; }

TEST_CASE("size expressions become polynomials of the program's symbols") {
  Sizes sizes;
  SizeParser parser(sizes, {{"s0", {Sizes::Origin::input, non_negative, 5}}});
  const std::string s0 = symbol("s0");
  const Size odd = parser.parse("Add(Mul(Integer(2), " + s0 + "), Integer(-1))");
  CHECK(odd == sizes.subtract(sizes.multiply(parser.parse(s0), 2), 1));
  CHECK(sizes.only_from(odd, Sizes::Origin::input));
  CHECK(sizes.hint(parser.parse("FloorDiv(Pow(" + s0 + ", Integer(2)), Integer(3))")) == 8);
  CHECK(sizes.hint(parser.parse("Max(Integer(1), " + s0 + ", Integer(4))")) == 5);
  CHECK(sizes.only_from(parser.parse(symbol("u0")), Sizes::Origin::data));
}

TEST_CASE("what is not understood is a symbol of its own, the same each time") {
  Sizes sizes;
  SizeParser parser(sizes);
  const std::string scaled = "TruncToInt(Mul(Float('0.5', precision=53), " + symbol("s0") + "))";
  const Size size = parser.parse(scaled, 7);
  CHECK(sizes.hint(size) == 7);
  CHECK(parser.parse("Add(" + scaled + ", Integer(1))") == sizes.add(size, 1));
  for (const std::string& text :
       {"Mul(Rational(1, 2), " + symbol("s0") + ")", "Pow(Integer(10), Integer(30))"s,
        "FloorDiv(Integer(1), Integer(0))"s, "Piecewise(ExprCondPair(Integer(1), true))"s}) {
    CHECK(sizes.lone_atom(parser.parse(text)) != nullptr);
    CHECK(parser.parse(text) != size);
  }
}

TEST_CASE("broken and endless size expressions are refused") {
  Sizes sizes;
  SizeParser parser(sizes);
  std::string deep;
  for (int i = 0; i < 100000; ++i) deep += "Add(";
  for (const std::string& text : {"Add(Integer(1)"s, "Symbol(s0)"s, "Integer(1))"s, deep}) {
    CHECK_THROWS_AS(parser.parse(text), Error);
  }
}

TEST_CASE("a checksum is the same however its bytes were read") {
  const TensorData data = noise(DType::uint8, {50000});
  const std::vector<std::byte> bytes = data.bytes();
  PiecewiseChecksum pieces;
  for (const size_t offset : {30000U, 10000U, 15000U, 20000U}) {
    pieces.add(offset, std::span(bytes).subspan(offset, 10000));
  }
  CHECK(pieces.finish(*data.blob, 0, 50000) == PiecewiseChecksum().finish(*data.blob, 0, 50000));
  const TensorData digits = ints({'1', '2', '3', '4', '5', '6', '7', '8', '9'}, DType::uint8);
  CHECK(PiecewiseChecksum().finish(*digits.blob, 0, 9) == 0xcbf43926);
}

TEST_CASE("a pickled object that is no plain tensor stays inert") {
  StoredWeights weights;
  read_pickled_weights("\x80\x02}X\x01\0\0\0wcfractions\nFraction\nK\x01\x85Rs."s, {}, "", weights);
  CHECK(weights.at("w").kind == StoredWeight::Kind::foreign);
}

TEST_CASE("damaged pickles are refused") {
  StoredWeights weights;
  for (const std::string& bytes : {""s, "."s, "h\x01."s, "X\xff\xff\xff\xff"s, "t."s, "cos"s}) {
    CHECK_THROWS_AS(read_pickled_weights(bytes, {}, "", weights), Error);
  }
}

TEST_CASE("Python's bare infinities are quoted, except within strings") {
  CHECK(respell_python_numbers(R"([-Infinity, NaN, -1, "\" NaN"])") ==
        R"(["-Infinity", "NaN", -1, "\" NaN"])");
}

}  // namespace
}  // namespace opweave::core
