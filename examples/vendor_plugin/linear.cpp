// The accelerator's matrix unit, which works on whole tiles.
#include <opweave/plugin.hpp>

using namespace opweave;

namespace {

constexpr int64_t tile = 16;
constexpr Op tiled_linear("com.acme::TiledLinear");

}  // namespace

OPWEAVE_TRANSLATION(tiled_linear) {
  const Value input = ctx.tensor("input");
  const Value weight = ctx.tensor("weight");
  if (weight.rank() != 2 || !weight.is_constant())
    return ctx.decline("the weight must be a stored matrix");
  if (!(weight.size(0) % tile).is(0) || !(weight.size(1) % tile).is(0)) {
    return ctx.decline("both sizes of the weight must be multiples of 16");
  }
  Shape shape = input.shape();
  shape.back() = weight.size(0);
  return tiled_linear(input, weight, ctx.optional("bias"), "tile"_a = tile)
      .with_type(input.dtype(), shape);
}
