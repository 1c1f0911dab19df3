#include <opweave/plugin.hpp>

using namespace opweave;

OPWEAVE_TRANSLATION(center) {
  const Value x = ctx.tensor("x");
  if (!is_floating(x.dtype())) return ctx.decline("'x' must be a floating tensor");
  const Axis dim = ctx.axis("dim", x);
  return x - aten::mean(x, {dim}, "keepdim"_a = true);
}
