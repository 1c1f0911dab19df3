// Rewrites of DFT and STFT.
#include <numbers>

#include "node.hpp"

namespace opweave::compat {
namespace {

Axis signal_axis(const Context& ctx) {
  const int64_t rank = ctx.tensor("input").rank();
  return ctx.has("axis") ? axes_in(ctx.tensor("axis"), rank)[0] : rank - 2;
}

/// Up to this length a matrix product is precise and quick, and unlike float64 it runs everywhere.
constexpr int64_t longest_product = 1024;

bool gives_real_signal(const Context& ctx) {
  return ctx.boolean("inverse") && ctx.boolean("onesided");
}

}  // namespace

OPWEAVE_TRANSLATION(dft_with_attribute) {
  require(!gives_real_signal(ctx), "this opset has no inverse of a one-sided transform");
  return Node(ctx).as_attribute("axis", signal_axis(ctx)).emit_exact();
}

// For runtimes that are precise in float32 only at powers of two.
OPWEAVE_TRANSLATION(fourier_in_float64) {
  const bool is_dft = ctx.name() == "DFT";
  const char* signal = is_dft ? "input" : "signal";
  const Value x = ctx.tensor(signal);
  Node node(ctx);
  if (is_dft) {
    require(!gives_real_signal(ctx) || ctx.opset() >= 20, "this opset has no such inverse");
    const int64_t own = x.static_size(signal_axis(ctx)).value_or(3);
    if (!ctx.has("dft_length") && !gives_real_signal(ctx) && (own & (own - 1)) == 0) {
      // A target can tell the length only if it is stated.
      return node.set("dft_length", Value(own).to(DType::int64)).emit();
    }
    if (ctx.opset() < 20) node.as_attribute("axis", signal_axis(ctx));
  }
  const char* stated = is_dft ? "dft_length" : "frame_length";
  Size length = is_dft ? x.size(signal_axis(ctx)) : x.size(1);
  if (ctx.has(stated)) length = sizes_in(ctx.tensor(stated))[0];
  require(!length.is_static() || length.lowest() > longest_product,
          "so short a transform is better as a product");
  if (ctx.has("window")) node.set("window", ctx.tensor("window").to(DType::float64));
  return node.set(signal, x.to(DType::float64)).emit_exact().to(x.dtype());
}

OPWEAVE_TRANSLATION(dft_as_product) {
  const DType dtype = ctx.tensor("input").dtype();
  const DType wide = accumulator(dtype);
  const Axis axis = signal_axis(ctx);
  Value x = move_axis(ctx.tensor("input").to(wide), axis, -2);
  const bool to_real = gives_real_signal(ctx);
  Size length = to_real ? 2 * (x.size(-2) - 1) : x.size(-2);
  if (ctx.has("dft_length")) length = sizes_in(ctx.tensor("dft_length"))[0];
  const Size used = min(x.size(-2), to_real ? length / 2 + 1 : length);
  const Size count = ctx.boolean("onesided") && !to_real ? length / 2 + 1 : length;
  const int64_t parts = x.size(-1).require_static("the number of a signal's parts");
  x = flatten_to_end(slice(x, -2, 0, used), {x.rank() - 2, x.rank() - 1});

  // Whole turns are taken off as integers, so that the angles keep their precision.
  const Value inputs = column(positions(used));
  const Value turns = Div(Mod(Mul(inputs, positions(count)), length).to(wide), length);
  const Value angles = column(Mul(turns, (ctx.boolean("inverse") ? 2 : -2) * std::numbers::pi));
  const Value cosine = onnx::Cos(angles);
  const Value sine = onnx::Sin(angles);
  ValueList rows{to_real ? cosine : concat({cosine, sine}, 2)};
  if (parts == 2) rows.push_back(to_real ? Neg(sine) : concat({Neg(sine), cosine}, 2));
  Value matrix = concat(rows, 1);
  if (to_real) {
    // Each frequency also stands for its mirror image, unless it is its own.
    const Value is_own = Equal(Mod(Mul(inputs, 2), length), 0);
    matrix = Mul(matrix, column(Sub(2, is_own.to(wide))));
  }
  Shape shape = x.shape();
  shape.back() = count;
  shape.emplace_back(to_real ? 1 : 2);
  const Value flat = reshape(x, {product(shape, 0, shape.size() - 2), used * parts});
  Value y = reshape(MatMul(flat, reshape(matrix, {used * parts, count * shape.back()})), shape);
  if (ctx.boolean("inverse")) y = Div(y, length);
  return move_axis(y, -2, axis).to(dtype);
}

OPWEAVE_TRANSLATION(stft_by_framing) {
  const Value signal = ctx.tensor("signal");
  const Size step = sizes_in(ctx.tensor("frame_step"))[0];
  const Size length =
      ctx.has("window") ? ctx.tensor("window").size(0) : sizes_in(ctx.tensor("frame_length"))[0];
  const Value starts = Mul(positions((signal.size(1) - length) / step + 1), step);
  Value frames = gather(signal, Add(column(starts), positions(length)), 1);
  if (ctx.has("window")) frames = Mul(frames, column(ctx.tensor("window")));
  return onnx::DFT(frames, "onesided"_a = ctx.integer("onesided"));
}

}  // namespace opweave::compat
