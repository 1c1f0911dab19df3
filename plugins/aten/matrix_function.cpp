// Powers and the exponential of square matrices.
#include "matrices.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

Value power(Value a, uint64_t exponent) {
  if (exponent <= 1) return exponent == 0 ? identity_like(a) : a;
  const Value root = power(a, exponent / 2);
  const Value square = aten::matmul(root, root);
  return exponent % 2 == 0 ? square : aten::matmul(square, a);
}

}  // namespace

OPWEAVE_TRANSLATION(matrix_power) {
  const Value a = ctx.tensor("self");
  const int64_t exponent = ctx.integer("n");
  const auto bits = static_cast<uint64_t>(exponent);
  return exponent < 0 ? power(aten::linalg_inv(a), -bits) : power(a, bits);
}

OPWEAVE_TRANSLATION(matrix_exp) {
  const Value given = ctx.tensor("self");
  if (known_empty(given) || given.size(-1).is(1)) return aten::exp(given);
  // Each squaring doubles the rounding error, which float32 has no room for.
  const Value a = doubled(given);
  // Each matrix is halved until its norm is at most 1, and Taylor's sum is squared as often.
  const Value norm = aten::linalg_matrix_norm(a, 1, {-2, -1}, true);
  const Value halvings =
      aten::where((norm > 1) & (norm < infinity), aten::ceil(aten::log2(norm)), 0);
  const Value small = a * aten::exp2(-halvings);
  const Value one = identity({}, a.size(-1), a.size(-1), a.dtype());
  int degree = real_dtype(given.dtype()) == DType::float64 ? 18 : 13;
  Value sum = one + small / degree;
  while (--degree > 0) sum = one + aten::matmul(small, sum) / degree;
  const Size steps = max(aten::amax(halvings.to(DType::int64)).item().to_size(), 0);
  return loop(steps, {sum},
              [&](Value index, const ValueList& state) {
                return ValueList{
                    aten::where(index < halvings, aten::matmul(state[0], state[0]), state[0])};
              })[0]
      .to(given.dtype());
}
