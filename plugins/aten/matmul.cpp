// Products of matrices and vectors.
#include "matmul.hpp"

#include "numeric.hpp"

using namespace opweave;
using namespace opweave::numeric;

Value numeric::matrix_product(Value a, Value b) {
  if (is_complex(a) || is_complex(b)) {
    return make_complex(matrix_product(a.real(), b.real()) - matrix_product(a.imag(), b.imag()),
                        matrix_product(a.real(), b.imag()) + matrix_product(a.imag(), b.real()));
  }
  // ONNX Runtime fails, or leaves its result unwritten, where a vector meets an empty tensor.
  if (a.numel().lowest() <= 0 || b.numel().lowest() <= 0) {
    if (b.rank() == 1) return aten::squeeze(matrix_product(a, aten::unsqueeze(b, 1)), -1);
    if (a.rank() == 1) return aten::squeeze(matrix_product(aten::unsqueeze(a, 0), b), -2);
  }
  const auto batch = [&] { return broadcast(leading(a, 2), leading(b, 2)); };
  if (known_empty(a) || known_empty(b))
    return filled(joined(batch(), {a.size(-2), b.size(-1)}), 0, a.dtype());
  if (b.rank() < 3 || a.size(-1).lowest() > 0 || b.size(-2).lowest() > 0) return onnx::MatMul(a, b);
  // Of a batch of empty sums, ONNX Runtime 1.26 may set only the first to zero, and it takes the
  // batch from the left operand alone.
  const Size terms = a.size(-1);
  const Value product = onnx::MatMul(aten::expand(a, joined(batch(), {a.size(-2), terms})), b);
  const bool is_then_empty = known_less_equal(a.size(-2), terms);
  return is_then_empty ? product : onnx::Where((terms > 0).to(DType::boolean), product, 0);
}

namespace {

bool suits_gemm(Value a, Value b) {
  return a.rank() == 2 && b.rank() == 2 && is_real_floating(a) && !known_empty(a) &&
         !known_empty(b);
}

/// `beta * self + alpha * product`. With a beta of 0, not even NaN in `self` counts.
Value accumulate(const Context& ctx, Value product) {
  const DType dtype = product.dtype();
  const auto scaled = [&](Value x, Value factor) {
    return factor.is(1) ? x : x * (is_real_floating(x) ? factor : factor.to(dtype));
  };
  const Value term = scaled(product, ctx.scalar("alpha"));
  if (ctx.scalar("beta").is(0)) return term;
  return term + scaled(ctx.tensor("self").to(dtype), ctx.scalar("beta"));
}

/// An operand in the op's `out_dtype`, where it has one.
Value factor(const Context& ctx, size_t position) {
  const Value x = ctx.argument(position);
  return x.to(ctx.dtype("out_dtype", x.dtype()));
}

}  // namespace

OPWEAVE_TRANSLATION(matmul) { return matrix_product(factor(ctx, 0), factor(ctx, 1)); }

OPWEAVE_TRANSLATION(int_mm) {
  return matrix_product(ctx.tensor("self").to(DType::int32), ctx.tensor("mat2").to(DType::int32));
}

OPWEAVE_TRANSLATION(linear) {
  const Value x = ctx.tensor("input");
  const Value weight = ctx.tensor("weight");
  const Value bias = ctx.optional("bias");
  if (suits_gemm(x, weight) && bias.value_or(x).rank() <= 2) {
    return onnx::Gemm(x, weight, bias, "transB"_a = 1);
  }
  const Value product = matrix_product(x, aten::t(weight));
  return bias.is_none() ? product : product + bias.to(product.dtype());
}

OPWEAVE_TRANSLATION(addmm) {
  const Value a = factor(ctx, 1);
  const Value b = factor(ctx, 2);
  const Value alpha = ctx.scalar("alpha");
  const Value beta = ctx.scalar("beta");
  // Gemm's factors are float32 attributes.
  const auto fits = [&](Value number) {
    return number.is(1) || (number.is_constant() && a.dtype() != DType::float64);
  };
  // Where there is nothing to sum, ONNX Runtime forgets beta.
  const bool keeps_beta = beta.is(0) || beta.is(1) || a.size(-1).lowest() > 0;
  if (!suits_gemm(a, b) || !fits(alpha) || !fits(beta) || !keeps_beta)
    return accumulate(ctx, matrix_product(a, b));
  std::vector<Arg> arguments{a, b};
  if (!beta.is(0)) arguments.emplace_back(factor(ctx, 0));
  if (!alpha.is(1)) arguments.push_back("alpha"_a = alpha.to_double());
  if (!beta.is(0) && !beta.is(1)) arguments.push_back("beta"_a = beta.to_double());
  return onnx::Gemm.apply(arguments);
}

OPWEAVE_TRANSLATION(addbmm) {
  const Value products = matrix_product(ctx.tensor("batch1"), ctx.tensor("batch2"));
  return accumulate(ctx, aten::sum(products, {0}, "dtype"_a = products.dtype()));
}

OPWEAVE_TRANSLATION(addr) {
  const DType dtype = result_type({ctx.tensor("self"), ctx.tensor("vec1"), ctx.tensor("vec2")});
  return accumulate(ctx, aten::outer(ctx.tensor("vec1").to(dtype), ctx.tensor("vec2").to(dtype)));
}

OPWEAVE_TRANSLATION(multi_dot) {
  const ValueList factors = ctx.argument(0).items();
  Value product = factors.at(0);
  for (size_t i = 1; i < factors.size(); ++i) product = matrix_product(product, factors[i]);
  return product;
}

OPWEAVE_TRANSLATION(kron) {
  const Value a = ctx.tensor("self");
  const Value b = ctx.tensor("other");
  Shape left;
  Shape right;
  Shape result;
  for (int64_t dim = -std::max(a.rank(), b.rank()); dim < 0; ++dim) {
    const Size outer = dim < -a.rank() ? Size(1) : a.size(dim);
    const Size inner = dim < -b.rank() ? Size(1) : b.size(dim);
    left.insert(left.end(), {outer, 1});
    right.insert(right.end(), {1, inner});
    result.push_back(outer * inner);
  }
  return aten::reshape(aten::reshape(a, left) * aten::reshape(b, right), result);
}

OPWEAVE_TRANSLATION(cross) {
  const Value a = ctx.tensor("self");
  const Value b = ctx.tensor("other");
  Axis axis = ctx.has("dim") ? ctx.axis("dim", a) : 0;
  while (!ctx.has("dim") && a.size(axis).require_static("without 'dim', each size") != 3) ++axis;
  const auto turned = [&](Value x, const Ints& order) {
    return aten::index_select(x, axis, Value(order).to(DType::int64));
  };
  const Ints once{1, 2, 0};
  const Ints twice{2, 0, 1};
  return turned(a, once) * turned(b, twice) - turned(a, twice) * turned(b, once);
}
