// The error function's complement and inverse, and the normal distribution.
#include "chebyshev_tables.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// exp(x^2) erfc(x), for x from zero on.
Value scaled_tail(Value x) { return tables::erfcx(4 / (x + 4)) / (x + 0.5); }

/// exp(sign x^2), for x from zero on. The square is split so that its large part is exact.
Value exp_of_square(Value size, int sign) {
  const Value x = aten::clamp_max(size, 30);
  const Value head = aten::floor(x * 128) / 128;
  return aten::exp(head * head * sign) * aten::exp((x - head) * (x + head) * sign);
}

/// erfinv(x), given also 1 - x^2, which the caller knows more exactly.
Value inverse_erf(Value x, Value complement) {
  const Value shifted = 2 - aten::log(complement);
  const Value factor = aten::sqrt(shifted) * tables::erfinv(aten::log(shifted));
  return x * aten::where(complement == 0, infinity, factor);
}

}  // namespace

OPWEAVE_TRANSLATION(erfc) {
  const Value x = ctx.tensor("self");
  const Value tail = scaled_tail(aten::abs(x)) * exp_of_square(aten::abs(x), -1);
  return aten::where(x < 0, 2 - tail, tail);
}

OPWEAVE_TRANSLATION(erfcx) {
  const Value x = ctx.tensor("self");
  const Value tail = scaled_tail(aten::abs(x));
  return aten::where(x < 0, 2 * exp_of_square(aten::abs(x), 1) - tail, tail);
}

OPWEAVE_TRANSLATION(erfinv) {
  const Value x = ctx.tensor("self");
  return inverse_erf(x, (1 - x) * (1 + x));
}

OPWEAVE_TRANSLATION(ndtri) {
  const Value p = ctx.tensor("self");
  return inverse_erf(p * 2 - 1, p * 4 * (1 - p)) * std::numbers::sqrt2;
}

OPWEAVE_TRANSLATION(log_ndtr) {
  const Value x = ctx.tensor("self");
  const Value t = aten::abs(x) * (std::numbers::sqrt2 / 2);
  const Value tail = scaled_tail(t) / 2;
  return aten::where(x < 0, aten::log(tail) - t * t, aten::log1p(-tail * exp_of_square(t, -1)));
}
