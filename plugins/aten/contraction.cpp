// Sums of products over labelled axes: einsum, and the ops that are cases of it.
#include <algorithm>
#include <map>

#include "numeric.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// A tensor with a label for each axis.
struct Term {
  Value tensor;
  Ints labels;
};

bool contains(const Ints& labels, int64_t label) {
  return std::find(labels.begin(), labels.end(), label) != labels.end();
}

/// Removes the axes that only broadcast, which ONNX's Einsum does not allow for.
void squeeze_broadcast_axes(Term& term, const std::map<int64_t, Size>& sizes) {
  Ints axes;
  Ints kept;
  for (Axis axis = 0; axis < term.tensor.rank(); ++axis) {
    const int64_t label = term.labels[axis];
    if (term.tensor.size(axis).is(1) && !sizes.at(label).is(1)) {
      axes.push_back(axis);
    } else {
      kept.push_back(label);
    }
  }
  if (!axes.empty()) term = {aten::squeeze(term.tensor, axes), kept};
}

/// Einsum is linear in each operand, so complex ones are split into their parts in turn.
Value einsum_node(const std::string& equation, ValueList operands) {
  for (Value& operand : operands) {
    if (!is_complex(operand)) continue;
    const Value whole = operand;
    operand = whole.real();
    const Value real = einsum_node(equation, operands);
    operand = whole.imag();
    const Value imag = einsum_node(equation, operands);
    if (!is_complex(real)) return make_complex(real, imag);
    return make_complex(real.real() - imag.imag(), real.imag() + imag.real());
  }
  return onnx::Einsum(operands, "equation"_a = equation);
}

Value contract(std::vector<Term> terms, const Ints& output) {
  std::map<int64_t, Size> sizes;
  ValueList tensors;
  for (const Term& term : terms) {
    require(std::ssize(term.labels) == term.tensor.rank(), "the subscripts do not fit an operand");
    tensors.push_back(term.tensor);
    for (Axis axis = 0; axis < term.tensor.rank(); ++axis) {
      Size& size = sizes.emplace(term.labels[axis], 1).first->second;
      if (size.is(1)) size = term.tensor.size(axis);
    }
  }
  require(sizes.size() <= 26, "more than 26 different axes take part");
  const DType dtype = result_type(tensors);
  Shape shape;
  for (const int64_t label : output) shape.push_back(sizes.at(label));
  if (std::any_of(tensors.begin(), tensors.end(), known_empty)) return filled(shape, 0, dtype);

  const auto spell = [&](const Ints& labels) {
    std::string letters;
    for (const int64_t label : labels) {
      letters += static_cast<char>('a' + std::distance(sizes.begin(), sizes.find(label)));
    }
    return letters;
  };
  std::string equation;
  ValueList operands;
  Value factor = 1;
  for (Term& term : terms) {
    squeeze_broadcast_axes(term, sizes);
    if (term.labels.empty()) {
      factor = term.tensor.to(dtype) * factor;
    } else {
      equation += (operands.empty() ? "" : ",") + spell(term.labels);
      operands.push_back(term.tensor.to(dtype));
    }
  }
  if (operands.empty()) return factor;
  const Value result = einsum_node(equation + "->" + spell(output), operands).with_shape(shape);
  return factor.is(1) ? result : result * factor;
}

/// Letters are their own labels. The axes under an ellipsis get negative ones, ending in -1.
Ints parse_subscripts(std::string_view text, int64_t ellipsis_rank) {
  Ints labels;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '.') {
      labels.push_back(text[i]);
      continue;
    }
    for (int64_t label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
    i += 2;
  }
  return labels;
}

/// The broadcast axes, then the letters that occur once, in the order of the alphabet.
Ints implicit_output(const std::vector<Term>& terms) {
  std::map<int64_t, int> counts;
  for (const Term& term : terms) {
    for (const int64_t label : term.labels) ++counts[label];
  }
  Ints output;
  for (const auto& [label, count] : counts) {
    if (label < 0 || count == 1) output.push_back(label);
  }
  return output;
}

struct Equation {
  std::vector<Term> terms;
  Ints output;

  /// Whether a lone operand is only rearranged.
  bool is_view() const {
    const Ints& labels = terms.front().labels;
    const auto is_kept = [&](int64_t label) { return contains(output, label); };
    return terms.size() == 1 && std::all_of(labels.begin(), labels.end(), is_kept);
  }
};

Equation parse_equation(const Context& ctx) {
  std::string equation = ctx.string("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string inputs = equation.substr(0, arrow) + ',';
  std::vector<Term> terms;
  int64_t broadcast_rank = 0;
  size_t start = 0;
  for (const Value tensor : ctx.list("tensors")) {
    const size_t comma = inputs.find(',', start);
    require(comma != std::string::npos, "the equation has too few operands");
    const std::string text = inputs.substr(start, comma - start);
    const int64_t hidden = tensor.rank() - std::ssize(parse_subscripts(text, 0));
    terms.push_back({tensor, parse_subscripts(text, hidden)});
    broadcast_rank = std::max(broadcast_rank, hidden);
    start = comma + 1;
  }
  const Ints output = arrow == std::string::npos
                          ? implicit_output(terms)
                          : parse_subscripts(equation.substr(arrow + 2), broadcast_rank);
  return {terms, output};
}

}  // namespace

OPWEAVE_TRANSLATION(einsum) {
  Equation equation = parse_equation(ctx);
  Term& first = equation.terms.front();
  if (equation.is_view() && equation.output.size() == first.labels.size()) {
    Ints order;
    for (const int64_t label : equation.output) {
      order.push_back(std::find(first.labels.begin(), first.labels.end(), label) -
                      first.labels.begin());
    }
    return aten::permute(first.tensor, order);
  }
  // A lone operand is summed as torch.sum does it, in int64 for integers.
  if (equation.terms.size() == 1 && !equation.is_view()) {
    first.tensor = first.tensor.to(accumulated(first.tensor));
  }
  return contract(equation.terms, equation.output);
}

OPWEAVE_TRANSLATION(einsum_is_view) { return parse_equation(ctx).is_view(); }

OPWEAVE_TRANSLATION(tensordot) {
  const Value a = ctx.tensor("self");
  const Value b = ctx.tensor("other");
  const Ints left = ctx.axes("dims_self", a);
  const Ints right = ctx.axes("dims_other", b);
  Ints labels = iota(a.rank(), a.rank() + b.rank());
  for (size_t i = 0; i < right.size(); ++i) labels.at(right[i]) = left.at(i);
  Ints output = iota(0, a.rank());
  output.insert(output.end(), labels.begin(), labels.end());
  std::erase_if(output, [&](int64_t label) { return contains(left, label); });
  return contract({{a, iota(0, a.rank())}, {b, labels}}, output);
}

OPWEAVE_TRANSLATION(trilinear) {
  const int64_t rank = ctx.tensor("i1").rank() + ctx.argument("expand1").length();
  const auto all_but = [&](const std::string& name) {
    const Ints dims = ctx.integers(name);
    Ints labels = iota(0, rank);
    std::erase_if(labels, [&](int64_t i) { return contains(dims, i) || contains(dims, i - rank); });
    return labels;
  };
  std::vector<Term> terms;
  for (const std::string digit : {"1", "2", "3"}) {
    terms.push_back({ctx.tensor("i" + digit), all_but("expand" + digit)});
  }
  return contract(terms, all_but("sumdim"));
}

// Where each factor is spread along axes of the other, their product is far larger than either.
// Eager PyTorch frees it at once, but a runtime's arena may hold several.
OPWEAVE_TRANSLATION(sum_of_spread_product) {
  constexpr int64_t least_spread = 8;
  const Value a = ctx.tensor("a");
  const Value b = ctx.tensor("b");
  const int64_t rank = std::max(a.rank(), b.rank());
  Ints summed = ctx.integers("dim");
  require(!summed.empty(), "all axes are summed");
  for (int64_t& dim : summed) dim -= dim < 0 ? 0 : rank;
  Size rows = 1;
  Size columns = 1;
  Ints output;
  for (int64_t dim = -rank; dim < 0; ++dim) {
    const Size left = dim < -a.rank() ? Size(1) : a.size(dim);
    const Size right = dim < -b.rank() ? Size(1) : b.size(dim);
    if (!contains(summed, dim)) output.push_back(dim);
    if (left.is(1) == right.is(1)) continue;
    require(!contains(summed, dim), "only one factor has a summed axis");
    rows = rows * left;
    columns = columns * right;
  }
  require(std::min(rows.highest(), columns.highest()) >= least_spread, "the product is small");
  // Axes that both have may still broadcast at run time, which Einsum does not allow for.
  const Shape whole = broadcast(a.shape(), b.shape());
  const auto expanded = [&](Value x) {
    Shape shape = x.shape();
    for (int64_t dim = -x.rank(); dim < 0; ++dim) {
      if (!x.size(dim).is(1)) shape.end()[dim] = whole.end()[dim];
    }
    return Term{aten::expand(x, shape), iota(-x.rank(), 0)};
  };
  const Value sums = contract({expanded(a), expanded(b)}, output);
  return ctx.boolean("keepdim") ? onnx::Unsqueeze(sums, summed) : sums;
}
