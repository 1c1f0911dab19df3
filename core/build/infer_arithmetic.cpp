// Shapes of elementwise ops, reductions and products.
#include <algorithm>

#include "core/build/shape_rule.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

Shapes like_first(const RuleInput& in) {
  // Further outputs, such as a norm's statistics, have shapes of their own.
  if (in.node.outputs.size() > 1) throw NotKnown();
  return {in.shape(0)};
}

Shapes broadcast_all(const RuleInput& in) {
  Shape shape = in.shape(0);
  for (size_t i = 1; i < in.node.inputs.size(); ++i) shape = in.broadcast(shape, in.shape(i));
  return {shape};
}

Shapes reduced(const RuleInput& in, const std::vector<size_t>& axes) {
  const Shape shape = in.shape(0);
  Shape result;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      result.push_back(shape[axis]);
    } else if (in.integer("keepdims", 1) != 0) {
      result.emplace_back(1);
    }
  }
  return {result};
}

Shapes reduce(const RuleInput& in) {
  const size_t rank = in.shape(0).size();
  if (in.has(1) && !in.ints(1).empty()) return reduced(in, in.axes(1, rank));
  if (in.integer("noop_with_empty_axes", 0) != 0) return {in.shape(0)};
  return reduced(in, in.axes(in.node.inputs.size(), rank));
}

Shapes arg_reduce(const RuleInput& in) { return reduced(in, {in.axis(0, in.shape(0).size())}); }

Shapes top_k(const RuleInput& in) {
  Shape shape = in.shape(0);
  const Shape count = in.contents(1, non_negative);
  in.require(count.size() == 1, "a K that is not one number");
  shape[in.axis(-1, shape.size())] = count[0];
  return {shape};
}

void require_same(const RuleInput& in, Size a, Size b) {
  in.require(a == b || !a.is_static() || !b.is_static(), "inner sizes that differ");
}

Shapes mat_mul(const RuleInput& in) {
  Shape a = in.shape(0);
  Shape b = in.shape(1);
  in.require(!a.empty() && !b.empty(), "a tensor of rank 0");
  require_same(in, a.back(), b[b.size() > 1 ? b.size() - 2 : 0]);
  Shape tail;
  if (a.size() > 1) tail.push_back(a[a.size() - 2]);
  if (b.size() > 1) tail.push_back(b.back());
  a.resize(a.size() > 1 ? a.size() - 2 : 0);
  b.resize(b.size() > 1 ? b.size() - 2 : 0);
  Shape shape = in.broadcast(a, b);
  shape.insert(shape.end(), tail.begin(), tail.end());
  return {shape};
}

Shapes gemm(const RuleInput& in) {
  Shape a = in.shape(0);
  Shape b = in.shape(1);
  in.require(a.size() == 2 && b.size() == 2, "tensors that are no matrices");
  if (in.integer("transA", 0) != 0) std::swap(a[0], a[1]);
  if (in.integer("transB", 0) != 0) std::swap(b[0], b[1]);
  require_same(in, a[1], b[0]);
  return {{a[0], b[1]}};
}

Shapes einsum(const RuleInput& in) {
  std::string equation = in.node.attribute_or<std::string>("equation", "");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  if (arrow == std::string::npos || equation.find('.') != std::string::npos) throw NotKnown();
  std::map<char, Shape> letters;
  size_t start = 0;
  for (size_t i = 0; i < in.node.inputs.size(); ++i) {
    const Shape shape = in.shape(i);
    in.require(start + shape.size() == std::min(equation.find(',', start), arrow),
               "an equation of other ranks");
    for (const Size size : shape) {
      Shape& known = letters[equation[start++]];
      known = in.broadcast(known, {size});
    }
    ++start;
  }
  Shape shape;
  for (const char letter : equation.substr(arrow + 2)) {
    in.require(letters.contains(letter), "an equation with a new letter in its result");
    shape.push_back(letters[letter][0]);
  }
  return {shape};
}

}  // namespace

void add_arithmetic_rules(ShapeRules& rules) {
  const auto add = [&](ShapeRules::mapped_type rule, std::string_view ops) {
    for (const std::string_view op : split(ops, ' ')) rules[op] = rule;
  };
  add(like_first,
      "Abs BatchNormalization BitwiseNot Cast Ceil Clip Cos CumProd CumSum Elu Erf Exp Floor "
      "Gelu GroupNormalization HardSigmoid HardSwish InstanceNormalization IsInf IsNaN "
      "LayerNormalization LeakyRelu Log LogSoftmax Mish Neg Not PRelu RMSNormalization "
      "Reciprocal Relu RotaryEmbedding Round ScatterElements ScatterND Sigmoid Sign Sin Softmax "
      "Softplus Sqrt Swish Tanh Trilu");
  add(broadcast_all,
      "Add And BitShift BitwiseAnd BitwiseOr BitwiseXor Div Equal Greater GreaterOrEqual Less "
      "LessOrEqual Max Mean Min Mod Mul Or Pow Sub Sum Where Xor");
  add(reduce,
      "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
      "ReduceSum ReduceSumSquare");
  add(arg_reduce, "ArgMax ArgMin");
  rules.insert({{"TopK", top_k}, {"MatMul", mat_mul}, {"Gemm", gemm}, {"Einsum", einsum}});
}

}  // namespace opweave::core
