#include "core/evaluate/evaluate.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "tests/core/sample_tensors.hpp"

namespace opweave::core {
namespace {

std::shared_ptr<const TensorData> fold(const std::string& op, const std::vector<TensorData>& inputs,
                                       const Ints& shape, std::vector<Attribute> attributes = {},
                                       DType dtype = DType::unknown) {
  std::vector<const TensorData*> pointers;
  pointers.reserve(inputs.size());
  for (const TensorData& input : inputs) pointers.push_back(input.blob ? &input : nullptr);
  return evaluate({.op = op, .attributes = std::move(attributes)}, pointers,
                  dtype == DType::unknown ? inputs[0].dtype : dtype, shape);
}

Doubles values(const std::shared_ptr<const TensorData>& result) {
  REQUIRE(result);
  return result->to_doubles();
}

TensorData indices(const Ints& list, const Ints& shape) {
  return *TensorData::from_ints(DType::int64, shape, list);
}

TensorData matrix() { return floats({1, 2, 3, 4, 5, 6}, {2, 3}); }

TEST_CASE("arithmetic broadcasts, and rounds as its dtype does") {
  CHECK(values(fold("Sub", {matrix(), floats({1, 2}, {2, 1})}, {2, 3})) ==
        Doubles{0, 1, 2, 2, 3, 4});
  CHECK(values(fold("Div", {floats({1}), floats({3})}, {1})) == Doubles{1.0F / 3});
  CHECK(values(fold("Div", {ints({-7, 7}), ints({2})}, {2})) == Doubles{-3, 3});
  CHECK(values(fold("Mod", {ints({-7, 7}), ints({3, -3})}, {2})) == Doubles{2, -2});
  CHECK(values(fold("Mod", {ints({-7}), ints({3})}, {1}, {{"fmod", 1}})) == Doubles{-1});
  CHECK(values(fold("Add", {ints({127}, DType::int8), ints({1}, DType::int8)}, {1})) ==
        Doubles{-128});
  CHECK(fold("Pow", {ints({3}), ints({39})}, {1})->to_ints() == Ints{4052555153018976267});
  CHECK(values(fold("Less", {floats({1, NAN}), floats({2})}, {2}, {}, DType::boolean)) ==
        Doubles{1, 0});
  CHECK(values(fold("Round", {floats({0.5, 1.5, -2.5})}, {3})) == Doubles{0, 2, -2});
  CHECK(values(fold("Clip", {floats({1, 5}), {}, floats({3}, {})}, {2})) == Doubles{1, 3});
  CHECK(std::isnan(values(fold("Max", {floats({1}), floats({NAN}), floats({2})}, {1}))[0]));
  CHECK(std::signbit(values(fold("Neg", {floats({0})}, {1}))[0]));
  CHECK(values(fold("Range", {ints({5}), ints({0}), ints({-2})}, {3})) == Doubles{5, 3, 1});
}

TEST_CASE("what runtimes may differ on is left to them") {
  CHECK(!fold("Div", {ints({1}), ints({0})}, {1}));
  CHECK(!fold("Cast", {floats({300})}, {1}, {}, DType::uint8));
  CHECK(!fold("Cast", {floats({NAN})}, {1}, {}, DType::int64));
  CHECK(!fold("Cast", {floats({1000})}, {1}, {}, DType::float8_e4m3fn));
  CHECK(!fold("Exp", {ints({1}, DType::float64)}, {1}));
  CHECK(!fold("Gather", {floats({1, 2}), ints({2})}, {1}));
  CHECK(!fold("ScatterElements", {floats({0, 0}), ints({1, 1}), floats({1, 2})}, {2}));
  CHECK(!fold("RandomUniformLike", {floats({1})}, {1}));
}

TEST_CASE("slices clamp their bounds, in the spelling of any opset") {
  const TensorData row = floats({0, 1, 2, 3, 4});
  CHECK(values(fold("Slice", {row, ints({1}), ints({INT64_MAX}), {}, ints({2})}, {2})) ==
        Doubles{1, 3});
  CHECK(values(fold("Slice", {row, ints({9}), ints({INT64_MIN}), {}, ints({-2})}, {3})) ==
        Doubles{4, 2, 0});
  CHECK(values(fold("Slice", {row, ints({3}), ints({1})}, {0})).empty());
  CHECK(values(fold("Slice", {row}, {2}, {{"starts", Ints{-2}}, {"ends", Ints{9}}})) ==
        Doubles{3, 4});
}

TEST_CASE("elements are rearranged") {
  CHECK(values(fold("Transpose", {matrix()}, {3, 2})) == Doubles{1, 4, 2, 5, 3, 6});
  CHECK(values(fold("Concat", {matrix(), floats({7, 8}, {2, 1})}, {2, 4}, {{"axis", -1}})) ==
        Doubles{1, 2, 3, 7, 4, 5, 6, 8});
  CHECK(values(fold("Tile", {floats({1, 2}, {2, 1}), ints({2, 2})}, {4, 2})) ==
        Doubles{1, 1, 2, 2, 1, 1, 2, 2});
  CHECK(values(fold("Trilu", {matrix(), ints({1})}, {2, 3})) == Doubles{0, 2, 3, 0, 0, 6});
  CHECK(values(fold("Where", {ints({1, 0, 1}, DType::boolean), matrix(), floats({9})}, {2, 3}, {},
                    DType::float32)) == Doubles{1, 9, 3, 4, 9, 6});
  const auto pad = [](const std::string& mode) {
    return values(fold("Pad", {floats({1, 2, 3}), ints({2, 1})}, {6}, {{"mode", mode}}));
  };
  CHECK(pad("constant") == Doubles{0, 0, 1, 2, 3, 0});
  CHECK(pad("reflect") == Doubles{3, 2, 1, 2, 3, 2});
  CHECK(pad("edge") == Doubles{1, 1, 1, 2, 3, 3});
  CHECK(pad("wrap") == Doubles{2, 3, 1, 2, 3, 1});
}

TEST_CASE("gathers and scatters follow their indices") {
  CHECK(values(fold("Gather", {matrix(), ints({-1, 0})}, {2, 2}, {{"axis", 1}})) ==
        Doubles{3, 1, 6, 4});
  CHECK(values(fold("Gather", {matrix(), indices({1}, {})}, {3})) == Doubles{4, 5, 6});
  CHECK(values(fold("GatherElements", {matrix(), indices({1, 0}, {1, 2})}, {1, 2})) ==
        Doubles{4, 2});
  CHECK(values(fold("GatherND", {matrix(), indices({1, 2, 0, 1}, {2, 2})}, {2})) == Doubles{6, 2});
  CHECK(values(fold("GatherND", {matrix(), indices({2, 0}, {2, 1})}, {2}, {{"batch_dims", 1}})) ==
        Doubles{3, 4});
  CHECK(values(fold("ScatterND", {matrix(), indices({1}, {1, 1}), floats({7, 8, 9}, {1, 3})},
                    {2, 3})) == Doubles{1, 2, 3, 7, 8, 9});
  CHECK(values(fold("ScatterElements", {floats({0, 0}), ints({-1}), floats({5})}, {2})) ==
        Doubles{0, 5});
}

TEST_CASE("reductions combine along their axes") {
  CHECK(values(fold("ReduceSum", {matrix(), ints({0})}, {1, 3})) == Doubles{5, 7, 9});
  CHECK(values(fold("ReduceMean", {matrix()}, {2}, {{"axes", Ints{-1}}})) == Doubles{2, 5});
  CHECK(values(fold("ReduceProd", {matrix()}, {})) == Doubles{720});
  CHECK(values(fold("ReduceL2", {floats({3, 4})}, {1})) == Doubles{5});
  CHECK(values(fold("CumSum", {matrix(), ints({1})}, {2, 3}, {{"reverse", 1}})) ==
        Doubles{6, 5, 3, 15, 11, 6});
  CHECK(values(fold("MatMul", {matrix(), floats({1, 0, 1, 0, 1, 0}, {2, 3, 1})}, {2, 2, 1})) ==
        Doubles{4, 10, 2, 5});
}

}  // namespace
}  // namespace opweave::core
