// Random ops from RandomUniformLike.
#include "node.hpp"

namespace opweave::compat {
namespace {

Value uniform_like(const Context& ctx, Value x) {
  const Value seed = ctx.has("seed") ? Value(ctx.floating("seed")) : none;
  return onnx::RandomUniformLike(x.to(accumulator(x.dtype())), "seed"_a = seed);
}

}  // namespace

OPWEAVE_TRANSLATION(bernoulli_from_uniform) {
  const Value chance = ctx.tensor("input");
  const Value draws = uniform_like(ctx, chance);
  const DType dtype = ctx.has("dtype") ? static_cast<DType>(ctx.integer("dtype")) : chance.dtype();
  return Less(draws, chance.to(draws.dtype())).to(dtype);
}

OPWEAVE_TRANSLATION(dropout_from_uniform) {
  const Value x = ctx.tensor("data");
  const bool trains = ctx.has("training_mode") &&
                      constants_in(ctx.tensor("training_mode"), "the training mode")[0].to_bool();
  if (!trains) return awaited(ctx, {x, filled(x.shape(), true, DType::boolean)});
  const Value draws = uniform_like(ctx, x);
  const Value ratio = ctx.optional("ratio").value_or(0.5).to(draws.dtype());
  const Value kept = Not(Less(draws, ratio));
  return awaited(ctx, {Mul(x, Div(kept.to(draws.dtype()), Sub(1, ratio)).to(x.dtype())), kept});
}

}  // namespace opweave::compat
