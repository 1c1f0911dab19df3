// A plugin in C++, for another compiler to build. Two of its functions throw.
#include <opweave/plugin.hpp>
#include <stdexcept>

using namespace opweave;

OPWEAVE_TRANSLATION(halve) { return ctx.tensor("x") / 2; }

OPWEAVE_TRANSLATION(throws_error) {
  aten::exp(ctx.tensor("x"));
  throw std::out_of_range("lost my way");
}

OPWEAVE_TRANSLATION(throws_int) { throw 7; }
