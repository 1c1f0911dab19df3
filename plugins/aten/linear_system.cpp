// Solutions of linear systems, inverses and determinants.
#include <algorithm>

#include "matrices.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

enum class Triangle : uint8_t { lower, upper };

Triangle upper_if(bool condition) { return condition ? Triangle::upper : Triangle::lower; }

Value with_common_batch(Value b, Value a) {
  return with_batch(b, broadcast(leading(a, 2), leading(b, 2)));
}

/// Solves a x = b. Only the triangle is read, and with `unit` not its diagonal.
Value substitute(Value a, Value b, Triangle triangle, bool unit = false) {
  const Value start = with_common_batch(b, a);
  if (known_empty(start)) return start;
  const bool upper = triangle == Triangle::upper;
  const Size count = a.size(-1);
  const Value rows = row_numbers(a);
  return repeat(count, unrolled_size, {start}, [&](Value index, const ValueList& state) {
    const Value j = upper ? (count - 1) - index : index;
    const Value x = unit ? row(state[0], j) : row(state[0], j) / row(column(a, j), j);
    const Value rest =
        aten::where(upper ? rows < j : rows > j, state[0] - column(a, j) * x, state[0]);
    return ValueList{unit ? rest : aten::where(rows == j, x, rest)};
  })[0];
}

Value solve_factored(Value packed, Value order, Value b) {
  const Value ordered = take_rows(with_common_batch(b, packed), order);
  return substitute(packed, substitute(packed, ordered, Triangle::lower, true), Triangle::upper);
}

Value solve_with_transpose(Value packed, Value order, Value b) {
  const Value a = transposed(packed);
  const Value x = substitute(a, substitute(a, b, Triangle::lower), Triangle::upper, true);
  return take_rows(x, aten::argsort(order, -2));
}

Value solve_cholesky(Value factor, Value b, bool upper) {
  const Value lower = adjoint_if(upper, factor);
  return substitute(adjoint(lower), substitute(lower, b, Triangle::lower), Triangle::upper);
}

/// The diagonal of U, with a sign changed for each swap: the determinant is its product.
Value signed_diagonal(const LuFactors& lu) {
  const Value entries = diagonal(lu.packed);
  return aten::where(lu.pivots == positions(entries.size(-1)) + 1, entries, -entries);
}

}  // namespace

OPWEAVE_TRANSLATION(solve_triangular) {
  const bool right = !ctx.boolean("left");
  const Value a = transposed_if(right, ctx.tensor("self"));
  const Value b = transposed_if(right, ctx.tensor("B"));
  const Triangle triangle = upper_if(ctx.boolean("upper") != right);
  return transposed_if(right, substitute(a, b, triangle, ctx.boolean("unitriangular")));
}

OPWEAVE_TRANSLATION(triangular_solve) {
  const Value a = ctx.tensor("A");
  const Value b = ctx.tensor("self");
  const bool transpose = ctx.boolean("transpose");
  const Triangle triangle = upper_if(ctx.boolean("upper") != transpose);
  return {substitute(transposed_if(transpose, a), b, triangle, ctx.boolean("unitriangular")),
          with_common_batch(a, b)};
}

OPWEAVE_TRANSLATION(lu_solve) {
  const bool right = !ctx.boolean("left");
  const Value packed = ctx.boolean("adjoint") ? conjugate(ctx.tensor("LU")) : ctx.tensor("LU");
  const Value order = order_of_pivots(ctx.tensor("pivots"), packed.size(-2));
  const auto solve = ctx.boolean("adjoint") == right ? solve_factored : solve_with_transpose;
  return transposed_if(right, solve(packed, order, transposed_if(right, ctx.tensor("B"))));
}

OPWEAVE_TRANSLATION(solve) {
  const Value b = ctx.tensor("B");
  const LuFactors lu = factor_lu(ctx.tensor("A"));
  Value x;
  if (holds_vectors(lu.packed, b)) {
    x = aten::squeeze(solve_factored(lu.packed, lu.order, aten::unsqueeze(b, -1)), -1);
  } else if (ctx.boolean("left")) {
    x = solve_factored(lu.packed, lu.order, b);
  } else {
    x = transposed(solve_with_transpose(lu.packed, lu.order, transposed(b)));
  }
  return {x, lu.packed, lu.pivots, lu.info};
}

OPWEAVE_TRANSLATION(inverse) {
  const Value a = ctx.argument(0);
  const LuFactors lu = factor_lu(a);
  const Value inverse = solve_factored(lu.packed, lu.order, identity_like(a));
  return ctx.has("check_errors") ? Result{inverse, lu.info} : Result(inverse);
}

OPWEAVE_TRANSLATION(cholesky_solve) {
  return solve_cholesky(ctx.argument(1), ctx.tensor("self"), ctx.boolean("upper"));
}

OPWEAVE_TRANSLATION(cholesky_inverse) {
  const Value factor = ctx.tensor("self");
  return solve_cholesky(factor, identity_like(factor), ctx.boolean("upper"));
}

OPWEAVE_TRANSLATION(tensorinv) {
  const Value x = ctx.tensor("self");
  Shape shape = x.shape();
  const int64_t split = ctx.integer("ind");
  require(split > 0 && split <= x.rank(), "'ind' is out of range");
  const Size side = product(shape, split);
  std::rotate(shape.begin(), shape.begin() + split, shape.end());
  return aten::reshape(aten::linalg_inv(aten::reshape(x, {side, side})), shape);
}

OPWEAVE_TRANSLATION(tensorsolve) {
  Value a = ctx.tensor("self");
  const Value b = ctx.tensor("other");
  if (ctx.has("dims")) {
    a = aten::movedim(a, ctx.argument("dims"), iota(-ctx.argument("dims").length(), 0));
  }
  require(b.rank() <= a.rank(), "'other' has too many axes");
  const Shape shape = a.shape();
  const Size side = b.numel();
  const Value x = aten::linalg_solve(aten::reshape(a, {side, side}), aten::reshape(b, {side}));
  return aten::reshape(x, Shape(shape.begin() + b.rank(), shape.end()));
}

OPWEAVE_TRANSLATION(det) {
  const LuFactors lu = factor_lu(ctx.tensor("A"));
  return {aten::prod(signed_diagonal(lu), -1), lu.packed, lu.pivots};
}

OPWEAVE_TRANSLATION(slogdet) {
  const LuFactors lu = factor_lu(ctx.tensor("A"));
  const Value entries = signed_diagonal(lu);
  return {aten::prod(aten::sgn(entries), -1), aten::sum(aten::log(aten::abs(entries)), {-1}),
          lu.packed, lu.pivots};
}
