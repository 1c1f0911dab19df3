// Other spellings of nodes that the toolkit's optimiser gets wrong or stops at.
#include <opweave/plugin.hpp>

using namespace opweave;

OPWEAVE_TRANSLATION(resize_axis_by_axis) {
  const Value x = ctx.tensor("X");
  std::vector<double> scales;
  if (ctx.has("sizes")) {
    for (const double size : ctx.tensor("sizes").contents().to_doubles())
      scales.push_back(size / Value(x.size(std::ssize(scales))).to_double());
  } else {
    scales = ctx.tensor("scales").contents().to_doubles();
  }
  const auto scale = static_cast<int64_t>(scales.at(3));
  const auto whole = static_cast<double>(scale);
  if (scale % 2 != 0 || scales != std::vector<double>{1, 1, whole, whole})
    decline("only even and equal scales become a transposed convolution");
  const auto resize = [&](Value image, const Ints& factors) {
    return onnx::Resize(
        image, none, Value(factors).to(DType::float32), "mode"_a = "linear",
        "coordinate_transformation_mode"_a = ctx.string("coordinate_transformation_mode"));
  };
  return resize(resize(x, {1, 1, scale, 1}), {1, 1, 1, scale});
}

OPWEAVE_TRANSLATION(split_transposed) {
  const auto transposed = [](Value x) { return onnx::Transpose(x, "perm"_a = Ints{0, 2, 1}); };
  const Value x = transposed(ctx.tensor("input"));
  std::vector<Arg> arguments = {x, "axis"_a = 1, "num_outputs"_a = ctx.optional("num_outputs")};
  if (ctx.has("split")) arguments = {x, ctx.tensor("split"), "axis"_a = 1};
  ValueList parts = onnx::Split.outputs(ctx.result_count()).apply(arguments).items();
  for (Value& part : parts) part = transposed(part);
  return parts;
}

OPWEAVE_TRANSLATION(lstm_with_two_states) {
  constexpr size_t cell_state = 6;
  std::vector<Arg> arguments = ctx.arguments();
  arguments[cell_state].value = onnx::Identity.exact()(arguments[cell_state].value);
  // The toolkit does not know `layout`, even at its default.
  std::erase_if(arguments, [](const Arg& each) {
    return each.name != nullptr && (each.value.is_none() || each.value.is(0));
  });
  return onnx::LSTM.outputs(ctx.result_count()).apply(arguments);
}
