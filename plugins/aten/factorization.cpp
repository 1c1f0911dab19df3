// LU, Cholesky and QR factorisations, with LAPACK's choices of pivots and signs.
#include "matrices.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

Result unpack_lu(Value packed, Value order) {
  const Size side = shorter_side(packed);
  const Value lower = aten::slice(packed, -1, 0, side);
  const Value permutation = transposed(order) == row_numbers(packed);
  return {permutation.to(packed.dtype()), aten::tril(lower, -1) + identity_like(lower),
          aten::triu(aten::slice(packed, -2, 0, side))};
}

Value lower_cholesky(Value a) {
  if (known_empty(a)) return a;
  const Value columns = column_numbers(a);
  const Value full = repeat(a.size(-1), unrolled_size, {a}, [&](Value j, const ValueList& state) {
    const Value rest = state[0];
    const Value next = column(rest, j) / aten::sqrt(row(column(rest, j), j).real());
    const Value reduced = aten::where(columns > j, rest - next * adjoint(next), rest);
    return ValueList{aten::where(columns == j, next, reduced)};
  })[0];
  if (!is_complex(a)) return aten::tril(full);
  return make_complex(aten::tril(full.real()), aten::tril(full.imag(), -1));
}

}  // namespace

namespace opweave::numeric {

LuFactors factor_lu(Value a, bool pivot) {
  const Shape batch = leading(a, 2);
  const Size side = shorter_side(a);
  const Value rows = row_numbers(a);
  const Value columns = column_numbers(a);
  ValueList state{a, filled(joined(batch, {side}), 0, DType::int64), with_batch(rows, batch)};
  const Step eliminate = [&](Value j, const ValueList& now) -> ValueList {
    const Value sizes =
        aten::where(pivot ? rows >= j : rows == j, pivot_size(column(now[0], j)), -1);
    const Value best = onnx::ArgMax(sizes, "axis"_a = a.axis(-2));
    const Value order = swapped(rows, j, best);
    const Value m = take_rows(now[0], order);
    const Value head = row(column(m, j), j);
    const Value factors = column(m, j) / one_for_zero(head);
    const Value below = aten::where(columns == j, factors, m - factors * row(m, j));
    return {aten::where((rows > j) & (columns >= j), below, m),
            aten::where(positions(side) == j, aten::squeeze(best, -1) + 1, now[1]),
            take_rows(now[2], order)};
  };
  if (!known_empty(a)) state = repeat(side, unrolled_size, state, eliminate);
  return {state[0], state[1].to(DType::int32), state[2], first_failure(diagonal(state[0]) == 0)};
}

Value order_of_pivots(Value pivots, Size count) {
  const Value rows = onnx::Unsqueeze(positions(count), {1});
  const Value start = with_batch(rows, leading(pivots, 1));
  if (known_empty(pivots)) return start;
  const Value partners = aten::unsqueeze(pivots.to(DType::int64) - 1, -1);
  return repeat(pivots.size(-1), unrolled_size, {start}, [&](Value j, const ValueList& state) {
    return ValueList{take_rows(state[0], swapped(rows, j, row(partners, j)))};
  })[0];
}

std::pair<Reflector, Value> clear_below(Value x, Value j, Value head) {
  const Value rows = row_numbers(x);
  const Value tail = aten::where(rows > j, x, 0);
  const Value largest = aten::amax(aten::abs(tail), {-2}, true);
  const Value done = is_complex(x) ? (largest == 0) & (head.imag() == 0) : largest == 0;
  // Scaling keeps the squares in range.
  const Value scale = aten::maximum(largest, aten::abs(head));
  const Value length =
      aten::linalg_vector_norm(aten::where(rows == j, x, tail) / scale, 2, {-2}, true);
  const Value corner = aten::where(done, head.real(), -aten::copysign(length * scale, head.real()));
  return {{aten::where(rows == j, 1, tail / aten::where(done, 1, head - corner)),
           aten::where(done, 0, (corner - head) / corner)},
          corner};
}

Reflectors factor_qr(Value a) {
  const Size side = shorter_side(a);
  const Value rows = row_numbers(a);
  const Value columns = column_numbers(a);
  ValueList state{a, filled(joined(leading(a, 2), {side}), 0, a.dtype())};
  const Step reflect_column = [&](Value j, const ValueList& now) -> ValueList {
    const Value x = column(now[0], j);
    const auto [h, corner] = clear_below(x, j, row(x, j));
    const Value stored = aten::where(rows > j, h.vector, aten::where(rows == j, corner, x));
    const Value rest = aten::where(columns > j, h.inverse().times(now[0]), now[0]);
    return {aten::where(columns == j, stored, rest),
            aten::where(positions(side) == j, aten::squeeze(h.factor, -1), now[1])};
  };
  if (!known_empty(a)) state = repeat(side, unrolled_size, state, reflect_column);
  return {state[0], state[1]};
}

Value apply_reflectors(const Reflectors& q, Value c, bool transpose) {
  if (known_empty(c) || known_empty(q.factors)) return c;
  const Size count = q.factors.size(-1);
  const Value rows = row_numbers(q.packed);
  const Value factors = aten::unsqueeze(q.factors, -1);
  return repeat(count, unrolled_size, {c}, [&](Value index, const ValueList& state) {
    const Value j = transpose ? index : (count - 1) - index;
    const Reflector h{aten::where(rows > j, column(q.packed, j), rows == j), row(factors, j)};
    return ValueList{(transpose ? h.inverse() : h).times(state[0])};
  })[0];
}

}  // namespace opweave::numeric

OPWEAVE_TRANSLATION(lu_factor) {
  const LuFactors lu = factor_lu(ctx.argument(0), ctx.boolean("pivot"));
  if (!ctx.has("check_errors")) return {lu.packed, lu.pivots};
  return {lu.packed, lu.pivots, lu.info};
}

OPWEAVE_TRANSLATION(lu) {
  const LuFactors lu = factor_lu(ctx.tensor("A"), ctx.boolean("pivot"));
  ValueList parts = unpack_lu(lu.packed, lu.order).value.items();
  if (!ctx.boolean("pivot")) parts[0] = filled({0}, 0, lu.packed.dtype());
  return parts;
}

OPWEAVE_TRANSLATION(lu_unpack) {
  const Value packed = ctx.tensor("LU_data");
  const Value order = order_of_pivots(ctx.tensor("LU_pivots"), packed.size(-2));
  ValueList parts = unpack_lu(packed, order).value.items();
  const Value nothing = filled({0}, 0, packed.dtype());
  if (!ctx.boolean("unpack_pivots")) parts[0] = nothing;
  if (!ctx.boolean("unpack_data")) parts[1] = parts[2] = nothing;
  return parts;
}

OPWEAVE_TRANSLATION(cholesky) {
  const bool upper = ctx.boolean("upper");
  const Value lower = lower_cholesky(adjoint_if(upper, ctx.tensor("self")));
  if (!ctx.has("check_errors")) return adjoint_if(upper, lower);
  return {adjoint_if(upper, lower), first_failure(aten::isnan(diagonal(lower)))};
}

OPWEAVE_TRANSLATION(geqrf) {
  const Reflectors q = factor_qr(ctx.tensor("self"));
  return {q.packed, q.factors};
}

OPWEAVE_TRANSLATION(householder_product) {
  return apply_reflectors({ctx.argument(0), ctx.argument(1)}, identity_like(ctx.argument(0)));
}

OPWEAVE_TRANSLATION(ormqr) {
  const bool right = !ctx.boolean("left");
  const Reflectors q{ctx.tensor("self"), ctx.tensor("input2")};
  const Value c = adjoint_if(right, ctx.tensor("input3"));
  return adjoint_if(right, apply_reflectors(q, c, ctx.boolean("transpose") != right));
}

OPWEAVE_TRANSLATION(qr) {
  const Value a = ctx.tensor("A");
  const std::string mode = ctx.string("mode");
  const Size inner = mode == "complete" ? a.size(-2) : shorter_side(a);
  const Reflectors q = factor_qr(a);
  const Value r = aten::triu(aten::slice(q.packed, -2, 0, inner));
  if (mode == "r") return {filled({0}, 0, a.dtype()), r};
  return {apply_reflectors(q, identity(leading(a, 2), a.size(-2), inner, a.dtype())), r};
}
