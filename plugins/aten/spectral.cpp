// Singular values and symmetric eigenproblems, by one-sided Jacobi rotations in float64. The signs
// of the vectors, which PyTorch leaves open, need not be LAPACK's.
#include "matrices.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// The method converges quadratically, and in practice within 15 sweeps.
constexpr int most_sweeps = 60;

Value column_products(Value a, Value b) { return aten::sum(a * b, {-2}, true); }

/// `a` in float64, scaled so that its largest entry is 1.
Value normalized(Value a) {
  const Value wide = a.to(DType::float64);
  const Value largest = aten::amax(aten::abs(wide), {-2, -1}, true);
  return wide / aten::where(largest == 0, 1, largest);
}

/// An orthogonal V for which the columns of `a` V are orthogonal. Round r rotates, all at once,
/// the pairs of columns whose numbers add up to r modulo their count.
Value orthogonalizer(Value a) {
  const Size count = a.size(-1);
  const Value columns = column_numbers(a);
  const Step round = [&](Value index, const ValueList& state) -> ValueList {
    const Value partners = (index - columns) % count;
    const auto partner = [&](Value m) { return onnx::Gather(m, partners, "axis"_a = a.axis(-1)); };
    const Value own = column_products(state[0], state[0]);
    const Value overlap = column_products(state[0], partner(state[0]));
    const Value skew = (aten::abs(overlap) > aten::sqrt(own * partner(own)) * 0x1p-49 + 1e-40) &
                       (partners != columns);
    const Value gap = (partner(own) - own) / 2;
    const Value side = choose(aten::where(gap == 0, columns < partners, gap > 0), 1, -1, a);
    const Value reach = aten::abs(gap) + aten::sqrt(gap * gap + overlap * overlap);
    const Value tangent = aten::where(skew, side * overlap / reach, 0);
    const Value secant = aten::sqrt(tangent * tangent + 1);
    const auto rotated = [&](Value m) { return (m - tangent * partner(m)) / secant; };
    return {rotated(state[0]), rotated(state[1]), aten::where(aten::any(skew), 0, state[2] + 1)};
  };
  const Value start = identity(leading(a, 2), count, count, a.dtype());
  return loop(count * most_sweeps, {a, start, Value(0).to(DType::int64)}, round,
              [&](const ValueList& state) { return state[2] < count; })[1];
}

Value take_columns(Value a, Value order) {
  return onnx::GatherElements(a, aten::expand(aten::unsqueeze(order, -2), a.shape()),
                              "axis"_a = a.axis(-1));
}

/// The matrix is `left` diag(`values`) `right`^T.
struct Decomposition {
  Value left;
  Value values;
  Value right;
};

Decomposition singular_values(Value a, bool full) {
  const Shape batch = leading(a, 2);
  const Size side = shorter_side(a);
  const Size rows = a.size(-2);
  const Size columns = a.size(-1);
  const DType dtype = a.dtype();
  if (known_empty(a)) {
    return {identity(batch, rows, full ? rows : side, dtype),
            filled(joined(batch, {side}), 0, dtype),
            identity(batch, columns, full ? columns : side, dtype)};
  }
  // Either way round is right; this one has fewer pairs to rotate.
  if (known_less(rows, columns) || (rows.is_static() && !columns.is_static())) {
    const Decomposition turned = singular_values(transposed(a), full);
    return {turned.right, turned.values, turned.left};
  }
  const Value unit = normalized(a);
  const Value basis = orthogonalizer(unit);
  const Value image = aten::matmul(unit, basis);
  const Value ranked = aten::sort(aten::linalg_vector_norm(image, 2, {-2}), -1, true);
  // Unlike a division by the lengths, QR gives orthonormal columns at any rank.
  const Reflectors q = factor_qr(take_columns(image, ranked[1]));
  const Value right = take_columns(basis, ranked[1]);
  const Value flipped = (row_numbers(a) == column_numbers(a)) & (q.packed < 0);
  const Value signs = choose(aten::any(flipped, -2, true), -1, 1, unit);
  const Value left = apply_reflectors(q, identity(batch, rows, full ? rows : side, DType::float64));
  const Value scale =
      aten::squeeze(aten::amax(aten::abs(a.to(DType::float64)), {-2, -1}, true), -1);
  return {left.to(dtype), (aten::slice(ranked[0], -1, 0, side) * scale).to(dtype),
          aten::slice(right * signs, -1, 0, full ? columns : side).to(dtype)};
}

/// The decomposition of the op's matrix, and which singular values its tolerances let count.
std::pair<Decomposition, Value> above_tolerance(const Context& ctx) {
  Value a = ctx.argument(0);
  if (ctx.has("hermitian") && ctx.boolean("hermitian")) a = symmetric_from_lower(a);
  const Decomposition parts = singular_values(a, false);
  const Value absolute =
      ctx.optional("atol").value_or(ctx.optional("tol")).value_or(0).to(DType::float64);
  Value relative = ctx.has("tol") ? Value(0) : ctx.optional("rtol").value_or(ctx.optional("rcond"));
  if (relative.is_none()) {
    const Value usual = Value(max(a.size(-2), a.size(-1))) * limits(a.dtype()).epsilon;
    relative = aten::where(absolute > 0, 0, usual.to(DType::float64));
  }
  const Value values = parts.values.to(DType::float64);
  const Value scaled =
      aten::unsqueeze(relative.to(DType::float64), -1) * aten::slice(values, -1, 0, 1);
  return {parts, values > aten::maximum(aten::unsqueeze(absolute, -1), scaled)};
}

}  // namespace

OPWEAVE_TRANSLATION(linalg_svd) {
  const Decomposition parts = singular_values(ctx.tensor("A"), ctx.boolean("full_matrices"));
  if (ctx.has("compute_uv") && !ctx.boolean("compute_uv")) {
    const Value nothing = filled({0}, 0, parts.values.dtype());
    return {nothing, parts.values, nothing};
  }
  return {parts.left, parts.values, transposed(parts.right)};
}

OPWEAVE_TRANSLATION(svd) {
  const bool vectors = ctx.boolean("compute_uv");
  const Decomposition parts = singular_values(ctx.tensor("self"), !ctx.boolean("some") || !vectors);
  if (vectors) return {parts.left, parts.values, parts.right};
  return {filled_like(parts.left, 0), parts.values, filled_like(parts.right, 0)};
}

OPWEAVE_TRANSLATION(eigh) {
  const Value given = ctx.argument(0);
  const std::string triangle = ctx.string("UPLO");
  const Value a = symmetric_from_lower(transposed_if(triangle == "U" || triangle == "u", given));
  Value values = filled(leading(a, 1), 0, a.dtype());
  Value vectors = a;
  if (!known_empty(a)) {
    // With all eigenvalues shifted above zero, the singular vectors are eigenvectors.
    const Value unit = normalized(a);
    const Value shift = aten::linalg_vector_norm(unit, 2, {-2, -1}, true) * 1.25;
    const Value basis = orthogonalizer(unit + shift * identity_like(unit));
    const Value quotients = column_products(basis, aten::matmul(a.to(DType::float64), basis));
    const Value ranked = aten::sort(aten::squeeze(quotients, -2), -1);
    values = ranked[0].to(a.dtype());
    vectors = take_columns(basis, ranked[1]).to(a.dtype());
  }
  const bool wanted = !ctx.has("compute_v") || ctx.boolean("compute_v");
  return {values, wanted ? vectors : filled({0}, 0, a.dtype())};
}

OPWEAVE_TRANSLATION(matrix_root) {
  const Value parts = aten::linalg_eigh(ctx.tensor("self"));
  const Value roots = aten::sqrt(aten::clamp_min(parts[0], 0));
  return aten::matmul(parts[1] * aten::unsqueeze(roots, -2), transposed(parts[1]));
}

OPWEAVE_TRANSLATION(polar_factors) {
  const Decomposition parts = singular_values(ctx.tensor("A"), false);
  const Value across = transposed(parts.right);
  return {aten::matmul(parts.left, across),
          aten::matmul(parts.right * aten::unsqueeze(parts.values, -2), across)};
}

OPWEAVE_TRANSLATION(pinv) {
  const auto [parts, counts] = above_tolerance(ctx);
  const Value inverses = aten::where(counts, 1 / parts.values, 0);
  return aten::matmul(parts.right * aten::unsqueeze(inverses, -2), transposed(parts.left));
}

OPWEAVE_TRANSLATION(matrix_rank) { return aten::sum(above_tolerance(ctx).second, {-1}); }

OPWEAVE_TRANSLATION(condition_number) {
  const Value a = ctx.tensor("self");
  const Value order = ctx.optional("p").value_or(2);
  if (known_empty(a)) return filled(leading(a, 2), 0, a.dtype());
  if (order.is(2) || order.is(-2)) {
    const Value values = singular_values(a, false).values;
    const Value largest = aten::select(values, -1, 0);
    const Value least = aten::select(values, -1, -1);
    return order.is(2) ? largest / least : least / largest;
  }
  const Value inverse = aten::linalg_inv_ex(a);
  const Value product =
      aten::linalg_matrix_norm(a, order) * aten::linalg_matrix_norm(inverse[0], order);
  return aten::where((inverse[1] > 0) | aten::isnan(product), infinity, product);
}
