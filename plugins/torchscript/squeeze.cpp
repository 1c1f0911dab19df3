// A script, unlike an exported program, has no guard that keeps a squeezed axis from being 1.
#include <opweave/plugin.hpp>

using namespace opweave;

OPWEAVE_TRANSLATION(squeezable) {
  const Value x = ctx.tensor("self");
  for (const Axis axis : ctx.has("dim") ? ctx.axes("dim", x) : iota(0, x.rank())) {
    const Size size = x.size(axis);
    require(size.is_static() || size.lowest() > 1,
            "squeeze would give a rank that depends on a dynamic size; name only static axes in "
            "it, or use select or reshape");
  }
  return x;
}
