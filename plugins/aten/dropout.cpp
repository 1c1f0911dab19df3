// Dropout while training. Runtimes remove ONNX's Dropout as they optimise, so these draw the noise
// themselves.
#include <cmath>

#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

namespace {

/// What survives: single elements or, for the feature forms, whole channels.
Value survivors(const Context& ctx) {
  const Value x = ctx.tensor("input");
  Shape shape = x.shape();
  if (ctx.name().starts_with("feature_")) {
    shape = joined(first_sizes(x, 2), Shape(x.rank() - 2, 1));
  }
  return aten::rand(shape) >= ctx.floating("p");
}

Value keep_only(const Context& ctx, Value kept) {
  const double p = ctx.floating("p");
  return ctx.tensor("input") * kept * (p == 1 ? 0 : 1 / (1 - p));
}

}  // namespace

OPWEAVE_TRANSLATION(dropout) { return keep_only(ctx, survivors(ctx)); }

OPWEAVE_TRANSLATION(native_dropout) {
  const Value kept = survivors(ctx);
  return {keep_only(ctx, kept), kept};
}

OPWEAVE_TRANSLATION(alpha_dropout) {
  const Value x = ctx.tensor("input");
  const double p = ctx.floating("p");
  if (p == 1) return x * 0;
  // Dropped units go to SELU's lower limit; the affine map then restores mean and variance.
  constexpr double limit = 1.7580993408473766;
  const double gain = 1 / std::sqrt((limit * limit * p + 1) * (1 - p));
  return (aten::where(survivors(ctx), x, -limit) + limit * p) * gain;
}
