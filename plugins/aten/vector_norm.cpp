// Norms of vectors and matrices, and scaling by them.
#include "reduction.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// `self` in the op's `dtype`, with magnitudes in place of complex numbers.
Value entries(const Context& ctx) {
  const Value x = ctx.tensor("self").to(ctx.dtype("dtype", ctx.tensor("self").dtype()));
  return is_complex(x) ? aten::abs(x) : x;
}

Value vector_norm(Value given, double order, const Reduction& over) {
  const DType dtype = given.dtype();
  if (over.count().is(0)) return filled(over.result_shape(), order < 0 ? infinity : 0, dtype);
  if (order == 0) return over.sum(given.to(DType::boolean).to(widened(dtype))).to(dtype);
  if (std::isinf(order) || over.count().is(1)) return over.extreme(aten::abs(given), order > 0);
  const Value x = widen(given);
  if (order == 1 || order == 2) {
    return over.node(order == 1 ? onnx::ReduceL1 : onnx::ReduceL2, x).to(dtype);
  }
  return aten::pow(over.sum(aten::pow(aten::abs(x), order)), 1 / order).to(dtype);
}

/// The norm of each slice along `axis`, with all dims kept.
Value slice_norms(Value x, double order, Axis axis) {
  Ints others = iota(0, x.rank());
  others.erase(others.begin() + axis);
  return others.empty() && order != 0 ? aten::abs(x)
                                      : aten::linalg_vector_norm(x, order, others, true);
}

Value matrix_norm(const Context& ctx, Value order, Ints axes) {
  const Value x = ctx.tensor("self").to(ctx.dtype("dtype", ctx.tensor("self").dtype()));
  const bool keepdim = ctx.boolean("keepdim");
  require(axes.size() == 2, "a matrix norm takes two dims");
  const bool named = order.kind() == Kind::string;
  if (named && order.to_string() == "fro") return aten::linalg_vector_norm(x, 2, axes, keepdim);
  const Shape shape = Reduction(x, axes, keepdim).result_shape();
  if (known_empty(x)) return filled(shape, 0, real_dtype(x.dtype()));
  if (named || std::abs(order.to_double()) == 2) {
    const Value values = aten::linalg_svdvals(aten::movedim(x, axes, {-2, -1}));
    if (named) return aten::reshape(aten::sum(values, {-1}), shape);
    if (order.to_double() < 0) return aten::reshape(aten::select(values, -1, -1), shape);
    // An empty matrix has no first, and the norm 0.
    return aten::reshape(aten::sum(aten::slice(values, -1, 0, 1), {-1}), shape);
  }
  if (std::isinf(order.to_double())) std::swap(axes[0], axes[1]);
  const Value sums = aten::linalg_vector_norm(x, 1, {axes[0]}, true);
  const Value norms = Reduction(sums, axes, keepdim).extreme(sums, order.to_double() > 0);
  return x.size(axes[1]).lowest() > 0 ? norms : aten::clamp_min(norms, 0);
}

}  // namespace

OPWEAVE_TRANSLATION(vector_norm) {
  const Value x = entries(ctx);
  const Value order = ctx.optional("ord").value_or(ctx.optional("p")).value_or(2);
  return vector_norm(x, order.to_double(), Reduction(ctx, x));
}

OPWEAVE_TRANSLATION(power_sum) {
  const Value x = entries(ctx);
  const Value powers = aten::pow(aten::abs(widen(x)), ctx.scalar("ord"));
  return Reduction(ctx, x).sum(powers).to(x.dtype());
}

OPWEAVE_TRANSLATION(matrix_norm) {
  return matrix_norm(ctx, ctx.argument("ord"), ctx.axes("dim", ctx.tensor("self")));
}

OPWEAVE_TRANSLATION(linalg_norm) {
  const Value x = ctx.tensor("self");
  const Ints axes = ctx.has("dim") ? ctx.axes("dim", x) : iota(0, x.rank());
  if (ctx.has("ord") && axes.size() == 2) return matrix_norm(ctx, ctx.argument("ord"), axes);
  return vector_norm(entries(ctx), ctx.optional("ord").value_or(2).to_double(), Reduction(ctx, x));
}

OPWEAVE_TRANSLATION(norm_except_dim) {
  const Value x = ctx.tensor("v");
  if (ctx.integer("dim") == -1) return aten::linalg_vector_norm(x, ctx.scalar("pow"));
  return slice_norms(x, ctx.floating("pow"), ctx.axis("dim", x));
}

OPWEAVE_TRANSLATION(weight_norm_interface) {
  const Value x = ctx.tensor("v");
  const Value gain = ctx.tensor("g");
  const Value norms = aten::reshape(slice_norms(widen(x), 2, ctx.axis("dim", x)), gain.shape());
  return {(x * (gain / norms)).to(x.dtype()), norms};
}

OPWEAVE_TRANSLATION(renorm) {
  const Value x = ctx.tensor("self");
  const Value limit = ctx.scalar("maxnorm");
  const Value norms = slice_norms(x, ctx.floating("p"), ctx.axis("dim", x));
  return x * aten::where(norms > limit, limit / (norms + 1e-7), 1);
}
