// Sums, products, extremes and moments over axes.
#include "reduction.hpp"

#include "ordering.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// `self`, in the dtype that the op accumulates in.
Value summands(const Context& ctx) {
  const Value x = ctx.tensor("self");
  return x.to(ctx.dtype("dtype", accumulated(x)));
}

Value test_elements(const Context& ctx, Value (Reduction::*test)(Value) const) {
  const Value x = ctx.tensor("self");
  const Value mask = x.to(DType::boolean);
  // Unlike other reductions, these take an empty list of dims literally.
  const bool no_dims = ctx.optional("dim").is_list() && ctx.list("dim").empty();
  const Value result = no_dims ? mask : (Reduction(ctx, x).*test)(mask);
  return x.dtype() == DType::uint8 ? result.to(DType::uint8) : result;
}

Value extreme_index(const Context& ctx, bool greatest) {
  const Value x = ctx.tensor("self");
  const Shape shape = Reduction(ctx, x).result_shape();
  if (x.rank() == 0 || known_empty(x)) return filled(shape, 0, DType::int64);
  const Value rows = ctx.has("dim") ? x : aten::reshape(x, {x.numel()});
  const Axis axis = ctx.has("dim") ? ctx.axis("dim", x) : 0;
  const bool keepdim = ctx.has("dim") && ctx.boolean("keepdim");
  const auto find = [&](const Op& op, Value keys) {
    return op(keys, "axis"_a = axis, "keepdims"_a = keepdim ? 1 : 0);
  };
  Value place = find(greatest ? onnx::ArgMax : onnx::ArgMin, is_bool(x) ? order_key(rows) : rows);
  if (may_hold_nan(x)) {
    // The first NaN wins. Only a NaN makes a sum of magnitudes one.
    const Value spoilt = onnx::IsNaN(Reduction(rows, {axis}, keepdim).node(onnx::ReduceL1, rows));
    place = aten::where(spoilt, find(onnx::ArgMax, onnx::IsNaN(rows).to(DType::int32)), place);
  }
  return aten::reshape(place, shape);
}

Value extreme(const Context& ctx, bool greatest) {
  const Value x = ctx.tensor("self");
  return Reduction(ctx, x).extreme(x, greatest);
}

Value variance(const Context& ctx) {
  const Value x = ctx.tensor("self");
  const Reduction over(ctx, x);
  const auto squared_deviation = [&](Value part) {
    const Value deviation = part - over.keeping_dims().mean(part);
    return deviation * deviation;
  };
  Value squares = squared_deviation(x.real());
  if (is_complex(x)) squares = squares + squared_deviation(x.imag());
  const Value correction =
      ctx.has("unbiased") ? ctx.argument("unbiased") : ctx.optional("correction").value_or(1);
  if (correction.is(0)) return over.mean(squares);
  return over.sum(squares) / Op("operator::sym_max")(Value(over.count()) - correction, 0);
}

Value mean_of_parts(const Context& ctx) {
  const Value x = ctx.tensor("self");
  const Reduction over(ctx, x);
  return by_parts(x, [&](Value part) { return over.mean(part); });
}

}  // namespace

OPWEAVE_TRANSLATION(sum) {
  const Value x = summands(ctx);
  const Reduction over(ctx, x);
  if (is_complex(x)) return make_complex(over.sum(x.real()), over.sum(x.imag()));
  return is_bool(x) ? over.any(x) : over.sum(x);
}

OPWEAVE_TRANSLATION(prod) {
  const Value x = summands(ctx);
  const Reduction over(ctx, x);
  if (is_complex(x)) {
    return aten::polar(over.apply(onnx::ReduceProd, aten::abs(x)), over.sum(aten::angle(x)));
  }
  return is_bool(x) ? over.all(x) : over.apply(onnx::ReduceProd, x);
}

OPWEAVE_TRANSLATION(mean) {
  const Value x = ctx.tensor("self");
  const DType dtype = ctx.dtype("dtype", x.dtype());
  const Reduction over(ctx, x);
  // A 16-bit result is rounded only at the end.
  const Value y = x.to(dtype == x.dtype() ? dtype : widened(dtype));
  if (is_complex(y)) return make_complex(over.mean(y.real()), over.mean(y.imag()));
  return over.mean(y).to(dtype);
}

OPWEAVE_TRANSLATION(nansum) {
  const Value x = ctx.tensor("self");
  const Value numbers = is_real_floating(x) || is_complex(x) ? aten::where(x == x, x, 0) : x;
  return aten::sum(numbers, ctx.optional("dim"), ctx.argument("keepdim"),
                   "dtype"_a = ctx.optional("dtype"));
}

OPWEAVE_TRANSLATION(count_nonzero) {
  const Value x = ctx.tensor("self");
  return Reduction(ctx, x).sum(x.to(DType::boolean).to(DType::int64));
}

OPWEAVE_TRANSLATION(any) { return test_elements(ctx, &Reduction::any); }
OPWEAVE_TRANSLATION(all) { return test_elements(ctx, &Reduction::all); }

OPWEAVE_TRANSLATION(amax) { return extreme(ctx, true); }
OPWEAVE_TRANSLATION(amin) { return extreme(ctx, false); }
OPWEAVE_TRANSLATION(aminmax) { return {extreme(ctx, false), extreme(ctx, true)}; }
OPWEAVE_TRANSLATION(argmax) { return extreme_index(ctx, true); }
OPWEAVE_TRANSLATION(argmin) { return extreme_index(ctx, false); }

OPWEAVE_TRANSLATION(logsumexp) {
  const Value x = ctx.tensor("self");
  return Reduction(ctx, x).apply(onnx::ReduceLogSumExp, x);
}

OPWEAVE_TRANSLATION(var) { return variance(ctx); }
OPWEAVE_TRANSLATION(std) { return aten::sqrt(variance(ctx)); }
OPWEAVE_TRANSLATION(var_mean) { return {variance(ctx), mean_of_parts(ctx)}; }
OPWEAVE_TRANSLATION(std_mean) { return {aten::sqrt(variance(ctx)), mean_of_parts(ctx)}; }
