// The float16 pass. A node that is narrowed casts its inputs down and its results up again, and
// between two such nodes the casts cancel.
#include <algorithm>

#include "node.hpp"

namespace opweave::compress {
namespace {

constexpr double largest_half = 65504;
constexpr double least_normal_half = 0x1p-14;
constexpr double least_half = 0x1p-24;

bool is_among(std::string_view word, std::string_view words) {
  return (" " + std::string(words) + " ").find(" " + std::string(word) + " ") != std::string::npos;
}

/// ONNX takes the scales of Resize in float32 alone, and its region is in coordinates.
bool is_wide_data(std::string_view name, Value tensor) {
  return tensor.dtype() == DType::float32 && name != "scales" && name != "roi";
}

ValueList wide_inputs(const Context& ctx) {
  ValueList found;
  Node(ctx).map_tensors([&](std::string_view name, Value tensor) {
    if (is_wide_data(name, tensor)) found.push_back(tensor);
    return tensor;
  });
  return found;
}

DType dtype_before_cast(Value tensor) {
  const auto cast = producer(tensor, "onnx::Cast");
  return cast ? cast->argument("input").dtype() : tensor.dtype();
}

bool is_narrowed(Value tensor) { return dtype_before_cast(tensor) == DType::float16; }

/// Past 2048, float16 holds only every other integer.
bool is_count(DType dtype) { return is_integer(dtype) && bit_width(dtype) > 8; }

/// Of a constant; nothing for what is known only at run time, or is a float16 already.
std::optional<double> largest_in(Value tensor) {
  const auto found = is_narrowed(tensor) ? std::nullopt : magnitude(tensor);
  return found ? std::optional(found->largest) : std::nullopt;
}

Value widened(ValueList results, DType awaited = DType::float32) {
  for (Value& result : results) {
    if (result.kind() == Kind::tensor && result.dtype() == DType::float16)
      result = result.to(awaited);
  }
  return one_or_list(results);
}

Value in_half(const Context& ctx) {
  const auto narrow = [](std::string_view name, Value tensor) {
    if (!is_wide_data(name, tensor)) return tensor;
    const double largest = largest_in(tensor).value_or(0);
    require(largest <= largest_half, "a constant would overflow in float16");
    require(largest == 0 || largest >= least_normal_half, "a constant is too small for float16");
    return tensor.to(DType::float16);
  };
  return widened(Node(ctx).map_tensors(narrow).emit());
}

/// These gain the most, and their kernels sum in float32.
Value product_in_half(const Context& ctx, const ValueList& inputs) {
  // Such as positions times frequencies, which gives angles that need all their digits.
  const bool is_outer =
      (ctx.name() == "MatMul" && inputs[0].size(-1).is(1)) ||
      (ctx.name() == "Einsum" && std::ranges::all_of(inputs, [](Value x) { return x.rank() < 2; }));
  require(!is_outer, "an outer product stays in float32");
  for (const Value input : inputs)
    require(!is_count(dtype_before_cast(input)), "what was an integer stays in float32");
  const Value mask = ctx.optional("attn_mask");
  require(mask.is_none() || mask.dtype() == DType::boolean || is_narrowed(mask),
          "the mask may overflow in float16");
  return in_half(ctx);
}

/// A weight that is picked from, moved or restored before it is used.
bool is_table(const Context& ctx, Value first) {
  if (ctx.name() == "DequantizeLinear") return first.is_constant();
  if (!is_among(ctx.name(), "Expand Gather Reshape Slice Split Transpose") || first.rank() < 2)
    return false;
  const auto found = magnitude(first);
  return found && found->is_weight && found->largest < 1024;
}

void require_no_overflow(const Context& ctx, const ValueList& inputs) {
  if (ctx.name() == "Div")
    require(largest_in(inputs[1]).value_or(0) >= 1.0 / 256, "a quotient may overflow in float16");
  if (ctx.name() != "Mul") return;
  for (const Value input : inputs)
    require(largest_in(input).value_or(0) <= 256, "the product may overflow in float16");
  // A value has no identity, but a tensor that is multiplied by itself is used twice by a Mul.
  const auto is_squared = [](Value x) { return std::ranges::count(users(x), "onnx::Mul") > 1; };
  require(!std::ranges::all_of(inputs, is_squared), "a square may overflow in float16");
}

/// These lose next to nothing in half precision, but are not worth a cast.
Value in_half_if_its_inputs_are(const Context& ctx, const ValueList& inputs) {
  require(std::ranges::any_of(inputs, is_narrowed) || is_table(ctx, inputs[0]),
          "its inputs are in float32");
  for (const Value input : inputs)
    require(is_narrowed(input) || largest_in(input), "one of its inputs is in float32");
  require_no_overflow(ctx, inputs);
  return in_half(ctx);
}

// Where the target has no float32, nothing can stay wide.

/// Bounds, and the stand-ins for infinity and for zero, become the nearest that float16 has.
Value nearest_half(const Context& ctx, Value tensor) {
  constexpr double as_good_as_infinite = 1e9;
  const double largest = largest_in(tensor).value_or(0);
  const bool bounds = is_among(ctx.name(), "Clip Max Min");
  if (largest > largest_half) {
    const bool masks = is_among(ctx.name(),
                                "Add Concat ConstantOfShape Expand Gather Mul Pad "
                                "Reshape Slice Trilu Unsqueeze Where");
    require(bounds || (masks && largest >= as_good_as_infinite), "a constant would overflow");
    tensor = onnx::Clip(tensor, -largest_half, largest_half);
  } else if (largest > 0 && largest < least_half && tensor.numel().is(1)) {
    require(bounds || ctx.name() == "Add", "a constant would become zero");
    tensor = onnx::Mul(onnx::Sign(tensor), least_half);
  }
  return tensor.to(DType::float16);
}

Value in_half_at_any_rate(const Context& ctx, const ValueList& inputs) {
  Node node(ctx);
  const char* result_dtype = ctx.name() == "Cast" ? "to" : "dtype";
  const bool makes_floats = ctx.optional(result_dtype).is(static_cast<int>(DType::float32));
  require(makes_floats || !inputs.empty(), "it has no float32 tensor");
  if (ctx.name() == "Cast") {
    const DType from = ctx.tensor("input").dtype();
    require(makes_floats && from != DType::float16, "it only casts what is narrowed elsewhere");
    require(!is_count(from) || ctx.option("integers").to_bool(), "float16 holds few integers");
  }
  if (makes_floats) node.set(result_dtype, DType::float16);
  node.map_tensors([&](std::string_view name, Value tensor) {
    return is_wide_data(name, tensor) ? nearest_half(ctx, tensor) : tensor;
  });
  // A half model may give a norm its statistics in float32.
  const Value first = ctx.argument(size_t{0});
  const bool is_half_already = first.is_tensor() && first.dtype() == DType::float16;
  return widened(node.emit(), is_half_already && !makes_floats ? DType::float16 : DType::float32);
}

}  // namespace

OPWEAVE_TRANSLATION(halve) {
  require(!is_among(ctx.name(), "Shape Size"), "it reads no elements");
  const ValueList inputs = wide_inputs(ctx);
  if (is_half_only()) return in_half_at_any_rate(ctx, inputs);
  require(!inputs.empty(), "it has no float32 tensor");
  if (is_among(ctx.name(),
               "Attention Conv ConvTranspose DeformConv Einsum GRU Gemm LSTM MatMul RNN"))
    return product_in_half(ctx, inputs);
  require(
      is_among(ctx.name(),
               "Abs Add AveragePool Celu Clip Concat DepthToSpace DequantizeLinear Div Elu Erf "
               "Expand Flatten Gather GatherElements GatherND Gelu GlobalAveragePool "
               "GlobalMaxPool HardSigmoid HardSwish LeakyRelu Max MaxPool Min Mish Mul Neg "
               "PRelu Pad ReduceMax ReduceMin Relu Reshape Resize Selu Sigmoid Slice "
               "SpaceToDepth Split Squeeze Sub Swish Tanh Tile Transpose Trilu Unsqueeze Where"),
      "sums, norms, powers and rare ops stay in float32");
  return in_half_if_its_inputs_are(ctx, inputs);
}

}  // namespace opweave::compress
