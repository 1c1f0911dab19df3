// Batches of matrices, as factorisations and solvers work on them. Each step of a method treats a
// whole matrix and masks what is done, so that shapes stay fixed and sizes may be dynamic.
#pragma once

#include "iteration.hpp"

namespace opweave::numeric {

/// Methods on matrices up to this size, as geometry has them, need no Loop.
inline constexpr int64_t unrolled_size = 4;

inline Value transposed(Value a) { return aten::transpose(a, -2, -1); }
inline Value transposed_if(bool condition, Value a) { return condition ? transposed(a) : a; }
inline Value adjoint(Value a) { return conjugate(transposed(a)); }
inline Value adjoint_if(bool condition, Value a) { return condition ? adjoint(a) : a; }
inline Value row_numbers(Value a) { return onnx::Unsqueeze(positions(a.size(-2)), {1}); }
inline Value column_numbers(Value a) { return positions(a.size(-1)); }
inline Size shorter_side(Value a) { return min(a.size(-2), a.size(-1)); }
inline Value diagonal(Value a) { return aten::diagonal(a, 0, -2, -1); }

inline Value gathered(Value a, int64_t dim, Value indices) {
  return by_parts(a, [&](Value x) { return onnx::Gather(x, indices, "axis"_a = a.axis(dim)); });
}
// These keep the axis. `index` is a tensor of rank 0.
inline Value row(Value a, Value index) { return gathered(a, -2, onnx::Unsqueeze(index, {0})); }
inline Value column(Value a, Value index) { return gathered(a, -1, onnx::Unsqueeze(index, {0})); }

inline Value one_for_zero(Value x) { return aten::where(x == 0, 1, x); }
/// The largest magnitude in each matrix, with both axes kept; 1 for a matrix of zeros.
inline Value scale_of(Value a) { return one_for_zero(aten::amax(aten::abs(a), {-2, -1}, true)); }
/// `a` in float64, scaled so that its largest entry is 1.
inline Value normalized(Value a) { return doubled(a) / scale_of(doubled(a)); }
/// The cheap measure by which LAPACK chooses pivots.
inline Value pivot_size(Value a) {
  return is_complex(a) ? aten::abs(a.real()) + aten::abs(a.imag()) : aten::abs(a);
}

/// `a`, repeated to have this batch shape.
inline Value with_batch(Value a, const Shape& batch) {
  return aten::expand(a, joined(batch, {a.size(-2), a.size(-1)}));
}
inline Value identity(const Shape& batch, Size rows, Size columns, DType dtype) {
  const Value ones = onnx::Unsqueeze(positions(rows), {1}) == positions(columns);
  return with_batch(ones.to(dtype), batch);
}
inline Value identity_like(Value a) {
  return identity(leading(a, 2), a.size(-2), a.size(-1), a.dtype());
}

inline Value reordered(Value a, int64_t dim, Value order) {
  if (known_empty(a)) return a;
  const Value places = aten::expand(order, a.shape());
  return by_parts(a,
                  [&](Value x) { return onnx::GatherElements(x, places, "axis"_a = a.axis(dim)); });
}
/// Row i of the result is row `order[..., i, 0]` of `a`.
inline Value take_rows(Value a, Value order) { return reordered(a, -2, order); }
/// Column i of the result is column `order[..., 0, i]` of `a`.
inline Value take_columns(Value a, Value order) { return reordered(a, -1, order); }

/// The row numbers with two of them exchanged.
inline Value swapped(Value rows, Value first, Value second) {
  return aten::where(rows == first, second, aten::where(rows == second, first, rows));
}

/// The place of the first True along the last axis, counted from 1; or 0.
inline Value first_failure(Value failed) {
  if (known_empty(failed)) return filled(leading(failed, 1), 0, DType::int32);
  const Value from_one = aten::constant_pad_nd(failed.to(DType::int32), {1, 0});
  return aten::argmax(from_one, -1).to(DType::int32);
}

inline Value symmetric_from_lower(Value a) {
  return aten::where(row_numbers(a) >= column_numbers(a), a, transposed(a));
}

inline Value hermitian_from_lower(Value a) {
  if (!is_complex(a)) return symmetric_from_lower(a);
  const Value below = aten::tril(a.imag(), -1);
  return make_complex(symmetric_from_lower(a.real()), below - transposed(below));
}

/// Whether PyTorch takes the right side `b` of a system for vectors.
inline bool holds_vectors(Value a, Value b) {
  if (b.rank() == 1 || b.rank() != a.rank() - 1) return b.rank() == 1;
  Value differs = false;
  for (Axis axis = 0; axis < b.rank(); ++axis) differs = differs | (a.size(axis) != b.size(axis));
  if (differs.is(0)) return true;
  assuming(none, differs, "with the sizes of the left side, the right would be a batch of vectors");
  return false;
}

struct LuFactors {
  /// U, with L below the diagonal.
  Value packed;
  /// LAPACK's record of the swaps, counted from 1.
  Value pivots;
  /// The rows of the matrix in the order of the product L U, as `take_rows` wants them.
  Value order;
  /// LAPACK's `info`: the place of the first zero on the diagonal, counted from 1; or 0.
  Value info;
};

LuFactors factor_lu(Value a, bool pivot = true);
/// The order of `count` rows after LAPACK's swaps.
Value order_of_pivots(Value pivots, Size count);

/// The unitary matrix I - factor vector vector^H.
struct Reflector {
  Value vector;
  Value factor;

  Value times(Value c) const { return c - vector * (factor * aten::matmul(adjoint(vector), c)); }
  Reflector inverse() const { return {vector, conjugate(factor)}; }
};

/// A reflector whose inverse clears the column `x` below row `j`, where it has `head`; and the real
/// number that is left there.
std::pair<Reflector, Value> clear_below(Value x, Value j, Value head);

struct Reflectors {
  /// R, with the vectors below the diagonal.
  Value packed;
  Value factors;
};

Reflectors factor_qr(Value a);
/// Q times `c`, or Q's adjoint times `c`.
Value apply_reflectors(const Reflectors& q, Value c, bool transpose = false);

}  // namespace opweave::numeric
