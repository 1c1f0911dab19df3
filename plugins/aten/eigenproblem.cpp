// Eigenvalues and eigenvectors of any square matrix, by the shifted QR method in float64. PyTorch
// leaves their order and the vectors' phases open.
#include "matrices.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// The method takes about two for each eigenvalue.
constexpr int most_steps_per_value = 100;

/// The given matrix times `basis` equals `basis` times `matrix`.
struct Similar {
  Value matrix;
  Value basis;
};

/// What rounding to `dtype` would lose beside `size`. Asking for no more than the result's
/// precision also lets the method end in runtimes that compute float64 in float32.
Value rounding_error(Value size, DType dtype) { return (size * limits(dtype).epsilon) + 1e-290; }

/// Each matrix of a batch has its own `i` and `j`.
Value entry(Value a, Value i, Value j) {
  return aten::sum(aten::where((row_numbers(a) == i) & (column_numbers(a) == j), a, 0), {-2, -1},
                   true);
}

/// A row that holds, for each column, the entry `depth` places below the diagonal, or 0.
Value band(Value a, int64_t depth) {
  return aten::sum(aten::where(row_numbers(a) == column_numbers(a) + depth, a, 0), {-2}, true);
}

Value following(Value items) { return aten::roll(items, {-1}, {-1}); }
Value preceding(Value items) { return aten::roll(items, {1}, {-1}); }
Value last_of(Value mask, Value places) {
  return aten::amax(aten::where(mask, places, -1), {-2, -1}, true);
}
Value for_each_matrix(Value a, Value number) {
  return filled(joined(leading(a, 2), {1, 1}), number, DType::int64);
}
Value block(Value a, Value first, Value last) {
  const auto within = [&](Value places) { return (places >= first) & (places <= last); };
  return within(row_numbers(a)) & within(column_numbers(a));
}

/// Moves to the corners the rows and columns whose diagonal entry is an eigenvalue already, which
/// then stays exact. Also gives the mask of the block that is left.
std::pair<Similar, Value> isolate(const Similar& given) {
  const Value a = given.matrix;
  const Value rows = row_numbers(a);
  const Value columns = column_numbers(a);
  const Step move_one = [&](Value /*index*/, const ValueList& now) -> ValueList {
    const Value first = now[2];
    const Value last = now[3];
    const Value left = block(a, first, last);
    const Value links = left & (now[0] != 0) & (rows != columns);
    const Value bare_row = last_of(left & ~aten::any(links, -1, true), rows);
    const Value from_end = last_of(left & ~aten::any(links, -2, true), last - columns);
    const Value sinks = bare_row >= 0;
    const Value rises = ~sinks & (from_end >= 0);
    const Value order =
        aten::where(sinks, swapped(rows, bare_row, last),
                    aten::where(rises, swapped(rows, last - from_end, first), rows));
    return {take_columns(take_rows(now[0], order), transposed(order)),
            take_columns(now[1], transposed(order)), first + rises, last - sinks.to(DType::int64)};
  };
  const ValueList found =
      loop(a.size(-1), {a, given.basis, for_each_matrix(a, 0), for_each_matrix(a, a.size(-1) - 1)},
           move_one);
  return {{found[0], found[1]}, block(a, found[2], found[3])};
}

/// Scales each row and its column by a power of two, until they are about as long as each other.
Similar balance(const Similar& given, Value mask) {
  const Size count = given.matrix.size(-1);
  const Value rows = row_numbers(given.matrix);
  const Value columns = column_numbers(given.matrix);
  const Step scale_one = [&](Value index, const ValueList& now) -> ValueList {
    const Value j = index % count;
    const Value inner = aten::where(mask, now[0], 0);
    const Value down = aten::linalg_vector_norm(column(inner, j), 2, {-2}, true);
    const Value across = aten::linalg_vector_norm(row(inner, j), 2, {-1}, true);
    const Value best = aten::exp2(aten::ceil(aten::log2(across / (down * 2)) / 2));
    const Value gains = down * best + across / best < (down + across) * 0.95;
    const Value factor = aten::where(gains, best, 1);
    const Value factors = aten::where(columns == j, factor, 1);
    return {now[0] * factors / aten::where(rows == j, factor, 1), now[1] * factors,
            aten::where(aten::any(gains), 0, now[2] + 1)};
  };
  const ValueList found =
      loop(count * most_steps_per_value, {given.matrix, given.basis, Value(0).to(DType::int64)},
           scale_one, [&](const ValueList& now) { return now[2] < count; });
  return {found[0], found[1]};
}

Similar reflected(const Similar& given, const Reflector& h) {
  const auto times_h = [&](Value m) {
    return m - aten::matmul(m, h.vector) * h.factor * adjoint(h.vector);
  };
  return {times_h(h.inverse().times(given.matrix)), times_h(given.basis)};
}

/// Clears all that lies more than one place below the diagonal.
Similar to_hessenberg(const Similar& given) {
  const Value rows = row_numbers(given.matrix);
  const Value columns = column_numbers(given.matrix);
  const Step clear_column = [&](Value j, const ValueList& now) -> ValueList {
    const Value x = column(now[0], j);
    const Similar next = reflected({now[0], now[1]}, clear_below(x, j + 1, row(x, j + 1)).first);
    return {aten::where((columns == j) & (rows > j + 1), 0, next.matrix), next.basis};
  };
  const ValueList found =
      repeat(max(given.matrix.size(-1) - 2, 0), 0, {given.matrix, given.basis}, clear_column);
  return {found[0], found[1]};
}

/// The eigenvalues of the matrix [[a, b], [c, d]].
struct Pair {
  Pair(Value a, Value b, Value c, Value d) {
    const Value half = (a - d) / 2;
    const Value size = one_for_zero(aten::abs(half) + aten::abs(b) + aten::abs(c));
    const Value square = (half / size) * (half / size) + (b / size) * (c / size);
    const Value root = aten::sqrt(square.to(DType::complex128));
    // This sign keeps the sum from cancelling, and puts a positive imaginary part first.
    lead = half + aten::where((conjugate(half) * root).real() < 0, -root, root) * size;
    first = d + lead;
    second = d - b / one_for_zero(lead) * c;
    if (!is_complex(a)) second = aten::where(square < 0, conjugate(first), second);
  }

  /// With `c` below it, this is the first eigenvector.
  Value lead;
  Value first;
  /// The one that is nearer to `d`.
  Value second;
};

/// `h` without the entries below the diagonal that are too small to matter.
Value deflated(Value h, DType dtype) {
  const Value sizes = aten::abs(band(h, 0));
  const Value links = aten::abs(band(h, 1));
  // The links beside an entry count only where the diagonal is about zero.
  const Value beside = (preceding(links) + following(links)) * 0x1p-20;
  const Value least = rounding_error(sizes + following(sizes) + beside, dtype);
  return aten::where((row_numbers(h) > column_numbers(h)) & ~(aten::abs(h) > least), 0, h);
}

/// The last row of the last block that must still be split, or -1. A real matrix keeps blocks of
/// two rows, so that its complex eigenvalues come in exact pairs.
Value unfinished_row(Value h) {
  const Value linked = preceding(band(h, 1) != 0);
  return last_of(is_complex(h) ? linked : linked & preceding(linked), column_numbers(h));
}

/// The reflector that starts a QR step on the block that ends at row `last`.
Reflector shifted_start(Value h, Value last, Value is_stuck) {
  const Value columns = column_numbers(h);
  const Value first = last_of(preceding(band(h, 1) == 0) & (columns <= last), columns);
  const Value inner = aten::where(block(h, first, last), h, 0);
  const Value a = inner / scale_of(inner);
  const Value link = entry(a, last, last - 1);
  const Value corner = entry(a, last, last);
  const Pair pair(entry(a, last - 1, last - 1), entry(a, last - 1, last), link, corner);
  // The usual shift leaves some matrices, such as cycles, as they are. Any other breaks that.
  const Value shift = aten::where(
      is_stuck, corner + aten::abs(link) * Value::complex_number(0.8, 0.6), pair.second);

  const Value unit = (row_numbers(h) == first).to(h.dtype());
  const auto shifted = [&](Value x) {
    return aten::matmul(a, x) - (is_complex(h) ? shift : shift.real()) * x;
  };
  Value x = shifted(unit);
  // The shift and its conjugate together keep a real matrix real.
  if (!is_complex(h)) x = shifted(x) + shift.imag() * shift.imag() * unit;
  return clear_below(x, first, aten::sum(x * unit, {-2}, true)).first;
}

/// Upper triangular, but for the blocks of two rows that a real matrix keeps.
Similar to_schur_form(const Similar& hessenberg, DType dtype) {
  const Step step = [&](Value /*index*/, const ValueList& now) -> ValueList {
    const Value is_stuck = now[3] % 10 == 9;
    const Similar next =
        to_hessenberg(reflected({now[0], now[1]}, shifted_start(now[0], now[2], is_stuck)));
    const Value h = deflated(next.matrix, dtype);
    const Value last = unfinished_row(h);
    return {h, next.basis, last, aten::where(last == now[2], now[3] + 1, 0)};
  };
  const Value h = deflated(hessenberg.matrix, dtype);
  const ValueList found = loop(h.size(-1) * most_steps_per_value,
                               {h, hessenberg.basis, unfinished_row(h), for_each_matrix(h, 0)},
                               step, [](const ValueList& now) { return aten::any(now[2] >= 0); });
  return {aten::where(found[2] >= 0, not_a_number, found[0]), found[1]};
}

struct Triangular {
  Similar form;
  /// Its diagonal, as a row.
  Value values;
};

/// Splits all blocks of two rows at once, each by a complex rotation.
Triangular split_pairs(const Similar& schur) {
  const Value h = schur.matrix;
  if (is_complex(h)) return {schur, band(h, 0)};
  const Value below = band(h, 1);
  const Value opens = below != 0;
  const Value closes = preceding(opens);
  const Pair pair(band(h, 0), following(band(h, -1)), below, following(band(h, 0)));
  const Value length = aten::where(opens, aten::hypot(aten::abs(pair.lead), below), 1);
  const Value cosine = aten::where(opens, pair.lead / length, 1);
  const Value sine = below / length;
  const Value depth = row_numbers(h) - column_numbers(h);
  const Value rotation =
      aten::where(depth == 0, aten::where(closes, conjugate(preceding(cosine)), cosine),
                  aten::where(depth == 1, sine, aten::where(depth == -1, -preceding(sine), 0)));
  const auto rotated = [&](Value m) { return aten::matmul(m.to(DType::complex128), rotation); };
  return {{aten::matmul(adjoint(rotation), rotated(h)), rotated(schur.basis)},
          aten::where(opens, pair.first, aten::where(closes, preceding(pair.second), band(h, 0)))};
}

/// Of the normalized matrix. Only the first `basis_rows` rows of the basis are computed.
Triangular triangulate(Value given, Size basis_rows) {
  const Value a = normalized(given);
  const Value basis = identity(leading(a, 2), basis_rows, a.size(-1), a.dtype());
  const auto [isolated, rest] = isolate({a, basis});
  return split_pairs(to_schur_form(to_hessenberg(balance(isolated, rest)), given.dtype()));
}

/// Of any length. They are found by substitution, from the last row up.
Value eigenvectors(const Triangular& found, DType dtype) {
  const Value t = aten::triu(found.form.matrix, 1);
  const Size count = t.size(-1);
  const Value rows = row_numbers(t);
  // Equal eigenvalues are taken to differ by a rounding error.
  const Value least = rounding_error(aten::abs(found.values), dtype);
  const Step solve_row = [&](Value index, const ValueList& now) -> ValueList {
    const Value i = (count - 1) - index;
    const Value gap = found.values - column(found.values, i);
    const Value next =
        aten::matmul(row(t, i), now[0]) / aten::where(aten::abs(gap) < least, least, gap);
    return {aten::where((rows == i) & (column_numbers(t) > i), next, now[0]) /
            aten::clamp_min(aten::abs(next), 1)};
  };
  return aten::matmul(found.form.basis, loop(count, {identity_like(t)}, solve_row)[0]);
}

/// Of length 1, with the largest entry real and positive.
Value normalized_columns(Value vectors) {
  const Value largest = aten::argmax(aten::abs(vectors), -2, true);
  const Value is_largest = row_numbers(vectors) == largest;
  const Value peak = aten::sum(aten::where(is_largest, vectors, 0), {-2}, true);
  const Value turned = aten::where(is_largest, 1, vectors / peak);
  return turned / aten::linalg_vector_norm(turned, 2, {-2}, true);
}

Value eigenvalues(const Triangular& found, Value given) {
  return aten::squeeze(found.values * scale_of(doubled(given)), -2)
      .to(complex_dtype(given.dtype()));
}

}  // namespace

OPWEAVE_TRANSLATION(eigvals) {
  const Value a = ctx.tensor("self");
  if (known_empty(a)) return filled(leading(a, 1), 0, complex_dtype(a.dtype()));
  return eigenvalues(triangulate(a, 1), a);
}

OPWEAVE_TRANSLATION(eig) {
  const Value a = ctx.tensor("self");
  const DType dtype = complex_dtype(a.dtype());
  if (known_empty(a)) return {filled(leading(a, 1), 0, dtype), filled(a.shape(), 0, dtype)};
  const Triangular found = triangulate(a, a.size(-1));
  const Value any = eigenvectors(found, dtype);
  if (is_complex(a)) return {eigenvalues(found, a), normalized_columns(any).to(dtype)};
  // As in PyTorch, they are exactly real, or exactly each other's conjugates.
  const Value side = found.values.imag();
  const Value vectors = normalized_columns(aten::where(side == 0, any.real(), any)).to(dtype);
  return {eigenvalues(found, a), aten::where(side < 0, conjugate(preceding(vectors)), vectors)};
}
