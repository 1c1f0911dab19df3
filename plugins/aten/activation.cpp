// Activations that no single ONNX node computes.
#include "numeric.hpp"

using namespace opweave;
using namespace opweave::numeric;

OPWEAVE_TRANSLATION(softplus) {
  const Value x = ctx.tensor("self");
  const Value beta = ctx.scalar("beta");
  const Value scaled = x * beta;
  // PyTorch turns linear past the threshold; ONNX's log(exp(x) + 1) may overflow there.
  return aten::where(scaled > ctx.scalar("threshold"), x, onnx::Softplus(scaled) / beta);
}

OPWEAVE_TRANSLATION(hardtanh) {
  const Value x = ctx.tensor("self");
  // Unlike clamp, this rounds the bounds of an integer tensor toward zero.
  return onnx::Clip(x, ctx.scalar("min_val").to(x.dtype()), ctx.scalar("max_val").to(x.dtype()));
}

OPWEAVE_TRANSLATION(threshold) {
  const Value x = ctx.tensor("self");
  const Value below = widen(x) <= ctx.scalar("threshold").to(widened(x.dtype()));
  return aten::where(below, ctx.scalar("value").to(x.dtype()), x);
}

OPWEAVE_TRANSLATION(prelu) {
  const Value x = ctx.tensor("self");
  const Value weight = ctx.tensor("weight");
  if (x.rank() < 2) return onnx::PRelu(x, aten::reshape(weight, Shape(x.rank(), 1)));
  return onnx::PRelu(x, along(aten::reshape(weight, {weight.numel()}), 1, x.rank()));
}

OPWEAVE_TRANSLATION(glu) {
  const Value x = ctx.tensor("self");
  const Axis axis = ctx.axis("dim", x);
  const Size half = x.size(axis) / 2;
  const Value halves = aten::split_with_sizes(x, {half, half}, axis);
  return halves[0] * aten::sigmoid(halves[1]);
}

OPWEAVE_TRANSLATION(rrelu) {
  const Value x = ctx.tensor("self");
  const double lower = ctx.floating("lower");
  const double upper = ctx.floating("upper");
  Value noise = ctx.optional("noise");
  Value result;
  if (ctx.boolean("training")) {
    noise = aten::where(x <= 0, aten::rand_like(x) * (upper - lower) + lower, 1);
    result = x * noise;
  } else {
    result = aten::leaky_relu(x, (lower + upper) / 2);
  }
  return ctx.has("noise") ? Result{result, noise} : Result(result);
}
