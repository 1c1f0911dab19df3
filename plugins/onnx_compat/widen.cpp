// Runs a node in a wider dtype that holds every value of its own.
#include "node.hpp"

namespace opweave::compat {
namespace {

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  bool found = false;
  for (const std::string_view each : names) found |= each == name;
  return found;
}

/// Whether an input holds data, as opposed to positions or sizes that may share its dtype.
bool holds_data(std::string_view input) {
  return !is_among(
      input, {"condition", "indices", "axes", "axis", "shape", "pads", "starts", "ends", "steps",
              "split", "repeats", "K", "k", "sizes", "sequence_lens"});
}

bool is_data_output(std::string_view op, size_t position, DType wide) {
  if (is_among(op, {"ArgMax", "ArgMin", "NonZero", "Shape", "Size"})) return false;
  return position == 0 || op == "Split" || (is_floating(wide) && op != "LayerNormalization");
}

DType data_dtype(const Context& ctx) {
  const Value first = ctx.name() == "Where" ? ctx.tensor("X") : ctx.argument(size_t{0});
  return (first.is_list() ? first[0] : first).dtype();
}

Value run_in(const Context& ctx, DType wide) {
  const DType narrow = data_dtype(ctx);
  const auto widened = [&](Value x) {
    return x.is_tensor() && x.dtype() == narrow ? x.to(wide) : x;
  };
  Node node(ctx);
  const std::vector<Arg> arguments = ctx.arguments();
  for (size_t i = 0; i < arguments.size() && arguments[i].name == nullptr; ++i) {
    const std::string name(ctx.argument_name(i));
    if (!is_floating(narrow) && !holds_data(name)) continue;
    const Value input = arguments[i].value;
    ValueList items = input.is_list() ? input.items() : ValueList{input};
    for (Value& item : items) item = widened(item);
    node.set(name.c_str(), input.is_list() ? Value(items) : items[0]);
  }
  const Value result = node.emit();
  ValueList outputs = result.is_list() ? result.items() : ValueList{result};
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].dtype() != wide || !is_data_output(ctx.name(), i, wide)) continue;
    outputs[i] = outputs[i].to(narrow);
  }
  return awaited(ctx, outputs);
}

}  // namespace

// Integers wrap when they are cast back, as they would have in their own width.
OPWEAVE_TRANSLATION(widen) {
  const DType dtype = data_dtype(ctx);
  if (is_floating(dtype)) return run_in(ctx, DType::float32);
  return run_in(ctx, bit_width(dtype) < 32 ? DType::int32 : DType::int64);
}

// For ops that only move or compare elements, and take nothing but floats.
OPWEAVE_TRANSLATION(widen_to_float) {
  return run_in(ctx, bit_width(data_dtype(ctx)) < 32 ? DType::float32 : DType::float64);
}

}  // namespace opweave::compat
