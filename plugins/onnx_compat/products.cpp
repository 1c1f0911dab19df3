// Rewrites of Gemm and Einsum.
#include "node.hpp"

namespace opweave::compat {
namespace {

/// A tensor with a letter for each axis. Those of an ellipsis are control characters.
struct Term {
  Value tensor;
  std::string labels;

  Axis axis(char label) const { return static_cast<Axis>(labels.find(label)); }
  Shape sizes(const std::string& chosen) const {
    Shape shape;
    for (const char label : chosen) shape.push_back(tensor.size(axis(label)));
    return shape;
  }
  Value ordered(const std::string& chosen) const {
    Ints order;
    for (const char label : chosen) order.push_back(axis(label));
    return transpose(tensor, order);
  }
};

std::string filter(const std::string& labels, const std::string& others, bool shared) {
  std::string kept;
  for (const char label : labels) {
    if ((others.find(label) != std::string::npos) == shared) kept += label;
  }
  return kept;
}

std::string without_ellipsis(std::string labels, int64_t count) {
  std::string axes;
  for (int64_t i = count; i > 0; --i) axes += static_cast<char>(i);
  const size_t dots = labels.find("...");
  return dots == std::string::npos ? labels : labels.replace(dots, 3, axes);
}

/// Takes the diagonal of repeated labels, and sums over those that nothing else needs.
Term simplified(Term term, const std::string& needed) {
  for (size_t i = 0; i < term.labels.size();) {
    const char label = term.labels[i];
    const size_t twin = term.labels.find(label, i + 1);
    if (twin == std::string::npos) {
      ++i;
      continue;
    }
    const Size size = term.tensor.size(static_cast<Axis>(i));
    const Value square =
        flatten_to_end(term.tensor, {static_cast<Axis>(i), static_cast<Axis>(twin)});
    term.tensor = gather(square, Mul(positions(size), size + 1), -1);
    term.labels.erase(twin, 1).erase(i, 1) += label;
  }
  Ints summed;
  for (const char label : filter(term.labels, needed, false)) summed.push_back(term.axis(label));
  return {sum(term.tensor, summed), filter(term.labels, needed, true)};
}

Term contract(const Term& a, const Term& b, const std::string& needed) {
  const std::string shared = filter(a.labels, b.labels, true);
  const std::string batch = filter(shared, needed, true);
  const std::string inner = filter(shared, needed, false);
  const std::string rows = filter(a.labels, shared, false);
  const std::string columns = filter(b.labels, shared, false);
  const auto matrices = [&](const Term& term, const Term& other, const std::string& outer) {
    Value tensor = term.ordered(batch + outer + inner);
    if (!inner.empty()) tensor = Expand(tensor, other.sizes(inner));
    Shape shape = term.sizes(batch);
    shape.push_back(product(term.sizes(outer)));
    shape.push_back(product(tensor.shape(), batch.size() + outer.size()));
    return reshape(tensor, shape);
  };
  Value left = matrices(a, b, rows);
  // Of a batch of empty sums, ONNX Runtime 1.26 may set only the first to zero, and it takes the
  // batch from the left operand alone.
  const Size count = left.size(-1);
  const bool may_be_empty = !batch.empty() && count.lowest() < 1;
  if (may_be_empty) {
    Shape wanted = b.sizes(batch);
    wanted.insert(wanted.end(), {1, 1});
    left = Expand(left, wanted);
  }
  Value result = MatMul(left, move_axis(matrices(b, a, columns), -1, -2));
  if (may_be_empty) result = Where((count > 0).to(DType::boolean), result, 0);
  Shape shape = result.shape();
  shape.resize(batch.size());
  for (const Size size : a.sizes(rows)) shape.push_back(size);
  for (const Size size : b.sizes(columns)) shape.push_back(size);
  return {reshape(result, shape), batch + rows + columns};
}

}  // namespace

OPWEAVE_TRANSLATION(einsum_as_products) {
  const std::string equation = filter(ctx.string("equation"), " ", false);
  const size_t arrow = equation.find("->");
  std::string inputs = equation.substr(0, arrow) + ",";
  std::string output = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (char label = 'A'; arrow == std::string::npos && label <= 'z'; ++label) {
    if (filter(inputs, {label}, true).size() == 1) output += label;
  }
  std::vector<Term> terms;
  int64_t ellipsis = 0;
  for (const Value tensor : ctx.list("Inputs")) {
    const std::string labels = inputs.substr(0, inputs.find(','));
    inputs.erase(0, labels.size() + 1);
    const int64_t count = tensor.rank() - static_cast<int64_t>(filter(labels, ".", false).size());
    ellipsis = count > ellipsis ? count : ellipsis;
    terms.push_back({tensor, without_ellipsis(labels, count)});
  }
  output = without_ellipsis(output, ellipsis);
  Term result;
  for (size_t i = 0; i < terms.size(); ++i) {
    std::string needed = output;
    for (size_t later = i + 1; later < terms.size(); ++later) needed += terms[later].labels;
    const Term term = simplified(terms[i], needed + result.labels);
    result = i == 0 ? term : contract(result, term, needed);
  }
  return result.ordered(output);
}

OPWEAVE_TRANSLATION(gemm_with_addend) {
  if (ctx.has("C")) return Node(ctx).emit_exact();
  return Node(ctx).set("C", Value(Ints{0}).to(ctx.tensor("A").dtype())).emit_exact();
}

OPWEAVE_TRANSLATION(gemm_as_product) {
  const auto operand = [&](const char* name, const char* flag) {
    return ctx.boolean(flag) ? transpose(ctx.tensor(name), {1, 0}) : ctx.tensor(name);
  };
  const auto scaled = [&](Value x, const char* name) {
    const double factor = ctx.floating(name);
    require(is_floating(x.dtype()) || factor == static_cast<double>(static_cast<int64_t>(factor)),
            "integers must be scaled by an integer");
    return factor == 1 ? x : Mul(x, Value(factor).to(x.dtype()));
  };
  const Value y = scaled(MatMul(operand("A", "transA"), operand("B", "transB")), "alpha");
  return ctx.has("C") && ctx.floating("beta") != 0 ? Add(y, scaled(ctx.tensor("C"), "beta")) : y;
}

// Opsets 7 and 8 multiply only floating matrices.
OPWEAVE_TRANSLATION(matmul_as_sum) {
  const Value a = ctx.tensor("A");
  const Value b = ctx.tensor("B");
  const bool has_vector = a.rank() == 1 || b.rank() == 1;
  const Value terms =
      b.rank() == 1 ? Mul(a, b) : Mul(column(a), has_vector ? b : unsqueeze(b, {b.rank() - 2}));
  return sum(terms, {terms.rank() - (b.rank() == 1 ? 1 : 2)});
}

}  // namespace opweave::compat
