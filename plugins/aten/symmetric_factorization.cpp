// Bunch and Kaufman's L D L^T, stored as LAPACK does. D has blocks of one or two columns; both
// pivots of a pair are negative.
#include "matrices.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

Value swap_both_ways(Value a, Value first, Value second) {
  const Value order = swapped(row_numbers(a), first, second);
  return take_rows(transposed(take_rows(a, order)), order);
}

struct Pivot {
  /// Whether the block has two columns.
  Value pair;
  /// The row that changes places with the block's last.
  Value partner;
};

Pivot choose_pivot(Value a, Value k) {
  const double balance = (1 + std::sqrt(17.0)) / 8;
  const Value rows = row_numbers(a);
  const Value sizes = aten::abs(a);
  const Value head = row(column(sizes, k), k);
  const Value below = aten::max(aten::where(rows > k, column(sizes, k), 0), -2, true);
  const Value rival = take_rows(transposed(sizes), below[1]);
  const Value rival_row = aten::slice(rival, -2, 0, 1);
  const Value columns = column_numbers(a);
  const auto largest = [&](Value mask) {
    return aten::amax(aten::where(mask, rival_row, 0), {-1}, true);
  };
  const Value beside = largest((columns >= k) & (columns != below[1]));
  const Value stays =
      (head >= below[0] * balance) | (head >= below[0] * balance * (below[0] / beside));
  return {~stays & (largest(columns == below[1]) < beside * balance),
          aten::where(stays, k, below[1])};
}

/// The state is what remains of the matrix, the factors so far, and the pivots as a column.
ValueList eliminate(Value k, const ValueList& state) {
  const Value rows = row_numbers(state[0]);
  const Value columns = column_numbers(state[0]);
  const auto [pair, partner] = choose_pivot(state[0], k);
  const Value last = k + pair;
  const Value a = swap_both_ways(state[0], last, partner);
  const Value next = aten::clamp_max(k + 1, a.size(-1) - 1);
  const Value first = column(a, k);
  const Value second = column(a, next);

  // The two columns times the inverse of the block.
  const Value head = row(first, k);
  const Value link = row(first, next);
  const Value p = head / link;
  const Value q = row(second, next) / link;
  const Value scale = link * (p * q - 1);
  const Value u =
      aten::where(pair, (q * first - second) / scale, first / aten::where(head == 0, 1, head));
  const Value v = aten::where(pair, (p * second - first) / scale, 0);

  const Value in_block = (columns >= k) & (columns <= last) & (rows >= columns);
  const Value stored = aten::where(rows > last, aten::where(columns == k, u, v), a);
  const Value pivot = aten::where(pair, -1 - partner, partner + 1);
  const Value done = row(state[2], k) != 0;
  return {aten::where(done, state[0],
                      symmetric_from_lower(a - u * transposed(first) - v * transposed(second))),
          aten::where(in_block & ~done, stored, state[1]),
          aten::where((rows >= k) & (rows <= last) & ~done, pivot, state[2])};
}

/// The matrix that the factors stand for.
Value multiply_out(Value factors, Value pivots) {
  const Size count = factors.size(-1);
  const Value rows = row_numbers(factors);
  const Value columns = column_numbers(factors);
  const Value opens_pair = (pivots < 0) & (aten::cumsum(pivots < 0, -2) % 2 == 1);
  const Value in_block = (rows == columns) | ((rows == columns + 1) & transposed(opens_pair));
  const Value blocks = symmetric_from_lower(aten::where(in_block, factors, 0));
  return loop(count, {blocks}, [&](Value index, const ValueList& state) {
    const Value k = (count - 1) - index;
    const Value last = k + row(opens_pair, k);
    const Value multipliers = aten::where(rows > last, column(factors, k), 0);
    const Value half = state[0] + multipliers * row(state[0], k);
    const Value whole = half + column(half, k) * transposed(multipliers);
    const Value closes_pair = (row(pivots, k) < 0) & ~row(opens_pair, k);
    return ValueList{
        swap_both_ways(whole, last, aten::where(closes_pair, last, aten::abs(row(pivots, k)) - 1))};
  })[0];
}

}  // namespace

OPWEAVE_TRANSLATION(ldl_factor) {
  const Value a = ctx.tensor("self");
  ValueList state{symmetric_from_lower(a), filled_like(a, 0),
                  filled(joined(leading(a, 1), {1}), 0, DType::int64)};
  if (!known_empty(a)) state = loop(a.size(-1), state, eliminate);
  const Value pivots = aten::squeeze(state[2], -1).to(DType::int32);
  if (!ctx.has("check_errors")) return {state[1], pivots};
  return {state[1], pivots, first_failure((diagonal(state[1]) == 0) & (pivots > 0))};
}

OPWEAVE_TRANSLATION(ldl_solve) {
  const Value factors = ctx.tensor("LD");
  const Value b =
      with_batch(ctx.tensor("B"), broadcast(leading(factors, 2), leading(ctx.tensor("B"), 2)));
  if (known_empty(b)) return b;
  const Value pivots = aten::unsqueeze(ctx.tensor("pivots").to(DType::int64), -1);
  return aten::linalg_solve(with_batch(multiply_out(factors, pivots), leading(b, 2)), b);
}
