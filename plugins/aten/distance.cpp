// Distances, similarities and covariances between vectors.
#include "numeric.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// Needs memory for the result alone, but cancels where points are close.
Value euclidean_by_product(Value a, Value b) {
  const Value others = aten::transpose(b, -2, -1);
  const Value squares = aten::sum(a * a, {-1}, true) + aten::sum(others * others, {-2}, true);
  return aten::sqrt(aten::relu(squares - aten::matmul(a, others) * 2));
}

Value covariance(Value given, Value correction, Value frequencies, Value reliabilities) {
  const Value x = aten::atleast_2d(given.to(floating(given.dtype())));
  const Value weights = frequencies.value_or(1) * reliabilities.value_or(1);
  const Value total = weights.is_tensor() ? aten::sum(weights) : Value(x.size(1)).to(DType::int64);
  const Value centred = x - aten::sum(x * weights, {1}, true) / total;
  const Value lost =
      reliabilities.is_none() ? Value(1) : aten::sum(weights * reliabilities) / total;
  const Value scatter = aten::matmul(centred, aten::t(aten::conj_physical(centred * weights)));
  const Value result = scatter / aten::clamp_min(total - lost * correction, 0);
  return x.size(0).is(1) ? aten::reshape(result, Shape{}) : result;
}

}  // namespace

OPWEAVE_TRANSLATION(euclidean_dist) {
  return euclidean_by_product(ctx.tensor("x1"), ctx.tensor("x2"));
}

OPWEAVE_TRANSLATION(cdist) {
  const Value a = ctx.tensor("x1");
  const Value b = ctx.tensor("x2");
  const int64_t mode = ctx.optional("compute_mode").value_or(0).to_int();
  if (ctx.floating("p") == 2 && mode != 2) {
    // By default PyTorch takes the product past 25 points. Where only run time tells, float64
    // makes the product as exact as the differences that it takes otherwise.
    const Size points = max(a.size(-2), b.size(-2));
    if (mode == 1 || points.lowest() > 25) return euclidean_by_product(a, b);
    if (points.highest() > 25 && a.dtype() != DType::float64) {
      return euclidean_by_product(a.to(DType::float64), b.to(DType::float64)).to(a.dtype());
    }
  }
  return aten::linalg_vector_norm(aten::unsqueeze(a, -2) - aten::unsqueeze(b, -3), ctx.scalar("p"),
                                  {-1});
}

OPWEAVE_TRANSLATION(pdist) {
  const Value x = ctx.tensor("self");
  const Value pairs = aten::triu_indices(x.size(0), x.size(0), 1);
  const auto points = [&](int side) {
    return aten::index_select(x, 0, aten::select(pairs, 0, side));
  };
  return aten::linalg_vector_norm(points(0) - points(1), ctx.scalar("p"), {1});
}

OPWEAVE_TRANSLATION(cosine_similarity) {
  const Value pair = aten::broadcast_tensors({ctx.tensor("x1"), ctx.tensor("x2")});
  const Ints dims{ctx.integer("dim")};
  const auto unit = [&](Value x) {
    return x / aten::clamp_min(aten::linalg_vector_norm(x, 2, dims, true), ctx.scalar("eps"));
  };
  return aten::sum(unit(pair[0]) * unit(pair[1]), dims);
}

OPWEAVE_TRANSLATION(cov) {
  return covariance(ctx.tensor("self"), ctx.scalar("correction"), ctx.optional("fweights"),
                    ctx.optional("aweights"));
}

OPWEAVE_TRANSLATION(corrcoef) {
  const Value c = covariance(ctx.tensor("self"), 1, none, none);
  if (c.rank() == 0) return c / c;
  const Value deviations = aten::sqrt(aten::diagonal(c.real()));
  const auto scaled = [&](Value part) {
    return aten::clamp(part / aten::unsqueeze(deviations, 1) / deviations, -1, 1);
  };
  return by_parts(c, scaled);
}
