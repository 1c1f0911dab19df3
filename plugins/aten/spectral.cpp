// Singular values and Hermitian eigenproblems, by one-sided Jacobi rotations in float64. The signs
// of the vectors, which PyTorch leaves open, need not be LAPACK's.
#include <cctype>

#include "matrices.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// The method converges quadratically, and in practice within 15 sweeps.
constexpr int most_sweeps = 60;

Value column_products(Value a, Value b) { return aten::sum(conjugate(a) * b, {-2}, true); }

Value squared(Value x) { return (conjugate(x) * x).real(); }

/// A unitary V for which the columns of `a` V are orthogonal. Round r rotates, all at once,
/// the pairs of columns whose numbers add up to r modulo their count.
Value orthogonalizer(Value a) {
  const Size count = a.size(-1);
  const Value columns = column_numbers(a);
  const Step round = [&](Value index, const ValueList& state) -> ValueList {
    const Value partners = (index - columns) % count;
    const auto partner = [&](Value m) { return gathered(m, -1, partners); };
    const Value own = column_products(state[0], state[0]).real();
    const Value overlap = column_products(partner(state[0]), state[0]);
    const Value skew = (aten::abs(overlap) > aten::sqrt(own * partner(own)) * 0x1p-49 + 1e-40) &
                       (partners != columns);
    const Value gap = (partner(own) - own) / 2;
    const Value side = choose(aten::where(gap == 0, columns < partners, gap > 0), 1, -1, gap);
    const Value reach = aten::abs(gap) + aten::sqrt(gap * gap + squared(overlap));
    const Value tangent = aten::where(skew, side * overlap / reach, 0);
    const Value secant = aten::sqrt(squared(tangent) + 1);
    const auto rotated = [&](Value m) { return (m - tangent * partner(m)) / secant; };
    return {rotated(state[0]), rotated(state[1]), aten::where(aten::any(skew), 0, state[2] + 1)};
  };
  const Value start = identity(leading(a, 2), count, count, a.dtype());
  return loop(count * most_sweeps, {a, start, Value(0).to(DType::int64)}, round,
              [&](const ValueList& state) { return state[2] < count; })[1];
}

/// The matrix is `left` diag(`values`) `right`^H.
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
            filled(joined(batch, {side}), 0, real_dtype(dtype)),
            identity(batch, columns, full ? columns : side, dtype)};
  }
  // Either way round is right; this one has fewer pairs to rotate.
  if (known_less(rows, columns) || (rows.is_static() && !columns.is_static())) {
    const Decomposition turned = singular_values(adjoint(a), full);
    return {turned.right, turned.values, turned.left};
  }
  const Value unit = normalized(a);
  const Value basis = orthogonalizer(unit);
  const Value image = aten::matmul(unit, basis);
  const Value ranked = aten::sort(aten::linalg_vector_norm(image, 2, {-2}), -1, true);
  // Unlike a division by the lengths, QR gives orthonormal columns at any rank.
  const Reflectors q = factor_qr(take_columns(image, aten::unsqueeze(ranked[1], -2)));
  const Value right = take_columns(basis, aten::unsqueeze(ranked[1], -2));
  const Value flipped = (row_numbers(a) == column_numbers(a)) & (q.packed.real() < 0);
  const Value signs = choose(aten::any(flipped, -2, true), -1, 1, unit.real());
  const Value left = apply_reflectors(q, identity(batch, rows, full ? rows : side, unit.dtype()));
  const Value scale = aten::squeeze(scale_of(doubled(a)), -1);
  return {left.to(dtype), (aten::slice(ranked[0], -1, 0, side) * scale).to(real_dtype(dtype)),
          aten::slice(right * signs, -1, 0, full ? columns : side).to(dtype)};
}

/// The decomposition of the op's matrix, and which singular values its tolerances let count.
std::pair<Decomposition, Value> above_tolerance(const Context& ctx) {
  Value a = ctx.argument(0);
  if (ctx.has("hermitian") && ctx.boolean("hermitian")) a = hermitian_from_lower(a);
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

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(letter));
  return text;
}

}  // namespace

OPWEAVE_TRANSLATION(linalg_svd) {
  const Decomposition parts = singular_values(ctx.tensor("A"), ctx.boolean("full_matrices"));
  if (ctx.has("compute_uv") && !ctx.boolean("compute_uv")) {
    const Value nothing = filled({0}, 0, parts.left.dtype());
    return {nothing, parts.values, nothing};
  }
  return {parts.left, parts.values, adjoint(parts.right)};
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
  const Value a = hermitian_from_lower(adjoint_if(triangle == "U" || triangle == "u", given));
  Value values = filled(leading(a, 1), 0, real_dtype(a.dtype()));
  Value vectors = a;
  if (!known_empty(a)) {
    // With all eigenvalues shifted above zero, the singular vectors are eigenvectors.
    const Value unit = normalized(a);
    const Value shift = aten::linalg_vector_norm(unit, 2, {-2, -1}, true) * 1.25;
    const Value basis = orthogonalizer(unit + shift * identity_like(unit));
    const Value quotients = column_products(basis, aten::matmul(doubled(a), basis)).real();
    const Value ranked = aten::sort(aten::squeeze(quotients, -2), -1);
    values = ranked[0].to(values.dtype());
    vectors = take_columns(basis, aten::unsqueeze(ranked[1], -2)).to(a.dtype());
  }
  const bool wanted = !ctx.has("compute_v") || ctx.boolean("compute_v");
  return {values, wanted ? vectors : filled({0}, 0, a.dtype())};
}

OPWEAVE_TRANSLATION(matrix_root) {
  const Value parts = aten::linalg_eigh(ctx.tensor("self"));
  const Value roots = aten::sqrt(aten::clamp_min(parts[0], 0));
  return aten::matmul(parts[1] * aten::unsqueeze(roots, -2), adjoint(parts[1]));
}

OPWEAVE_TRANSLATION(polar_factors) {
  const Decomposition parts = singular_values(ctx.tensor("A"), false);
  const Value across = adjoint(parts.right);
  return {aten::matmul(parts.left, across),
          aten::matmul(parts.right * aten::unsqueeze(parts.values, -2), across)};
}

OPWEAVE_TRANSLATION(pinv) {
  const auto [parts, counts] = above_tolerance(ctx);
  const Value inverses = aten::where(counts, 1 / parts.values, 0);
  return aten::matmul(parts.right * aten::unsqueeze(inverses, -2), adjoint(parts.left));
}

OPWEAVE_TRANSLATION(matrix_rank) { return aten::sum(above_tolerance(ctx).second, {-1}); }

OPWEAVE_TRANSLATION(lstsq) {
  const std::string driver = ctx.has("driver") ? lower_case(ctx.string("driver")) : "gelsy";
  require(driver != "gelsy" || !ctx.has("rcond"),
          "the default driver only estimates which singular values are below 'rcond'; pass "
          "driver='gelsd'");
  const Value given = ctx.tensor("self");
  const bool vectors = holds_vectors(given, ctx.tensor("b"));
  const Value b = doubled(vectors ? aten::unsqueeze(ctx.tensor("b"), -1) : ctx.tensor("b"));
  const Value a = doubled(given);
  const DType real = real_dtype(given.dtype());

  const Decomposition parts = singular_values(a, false);
  const Value usual = Value(max(a.size(-2), a.size(-1))) * limits(real).epsilon;
  Value share = driver == "gels" ? Value(0.0) : ctx.optional("rcond").value_or(usual);
  if (share.is_constant() && share.to_double() < 0) share = limits(real).epsilon / 2;
  const Value counts = parts.values > aten::slice(parts.values, -1, 0, 1) * share;
  const Value inverses = aten::unsqueeze(aten::where(counts, 1 / parts.values, 0), -1);
  const Value x = aten::matmul(parts.right, inverses * aten::matmul(adjoint(parts.left), b));
  const Value rank = aten::sum(counts, {-1});

  Value residuals = filled({0}, 0, real);
  Value exist = a.size(-2) > a.size(-1);
  if (driver != "gelsy" && !exist.is(0)) {
    const Value all = aten::sum(squared(aten::matmul(a, x) - b), {-2}).to(real);
    if (all.rank() > 1) {
      assuming(none, exist, "the residuals of a batch have another rank unless it is tall");
      exist = true;
    }
    if (driver != "gels") exist = aten::all(rank == shorter_side(a)) & exist;
    // PyTorch gives an empty vector if they do not exist, which a batch cannot become.
    const Size kept = exist.to(DType::int64).item().to_size() * all.numel();
    residuals = aten::slice(aten::flatten(all), 0, 0, kept);
    if (all.rank() > 1) residuals = aten::reshape(residuals, all.shape());
  }
  return {(vectors ? aten::squeeze(x, -1) : x).to(given.dtype()), residuals,
          driver == "gels" ? filled({0}, 0, DType::int64) : rank,
          driver == "gelsd" || driver == "gelss" ? parts.values.to(real) : filled({0}, 0, real)};
}

OPWEAVE_TRANSLATION(condition_number) {
  const Value a = ctx.tensor("self");
  const Value order = ctx.optional("p").value_or(2);
  if (known_empty(a)) return filled(leading(a, 2), 0, real_dtype(a.dtype()));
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
