// Rewrites of reductions, and of the nodes that search along an axis.
#include <algorithm>
#include <cmath>

#include "node.hpp"

namespace opweave::compat {
namespace {

Ints reduced_axes(const Context& ctx) {
  const int64_t rank = ctx.tensor("data").rank();
  const Ints axes = ctx.has("axes") ? axes_in(ctx.tensor("axes"), rank) : Ints{};
  return axes.empty() && !ctx.boolean("noop_with_empty_axes") ? iota(0, rank) : axes;
}

/// Turns a result whose last axis stands for all the reduced ones into the node's.
Value restore_axes(const Context& ctx, Value reduced) {
  const Value x = ctx.tensor("data");
  const Ints axes = reduced_axes(ctx);
  Shape shape;
  for (const Axis axis : iota(0, x.rank())) {
    if (!contains(axes, axis)) {
      shape.push_back(x.size(axis));
    } else if (ctx.boolean("keepdims")) {
      shape.emplace_back(1);
    }
  }
  return reshape(reduced, shape);
}

}  // namespace

OPWEAVE_TRANSLATION(reduce_bools) {
  // A cast back would not do: the greatest of no ints is negative.
  return Greater(Node(ctx).set("data", ctx.tensor("data").to(any_float())).emit(), 0);
}

OPWEAVE_TRANSLATION(reduce_by_position) {
  const Value x = ctx.tensor("data");
  const Ints axes = reduced_axes(ctx);
  if (axes.empty()) return x;
  const bool greatest = ctx.name() == "ReduceMax";
  const bool in_place = axes.size() == 1;
  const Value rows = in_place ? x : flatten_to_end(x, axes);
  const Axis axis = in_place ? axes[0] : rows.rank() - 1;
  const int64_t spare = rows.size(axis).lowest() > 0 ? 0 : 1;
  const Value padded = pad(rows, axis, 0, spare, extreme(x.dtype(), !greatest));
  const Value places = (greatest ? onnx::ArgMax : onnx::ArgMin)(padded, "axis"_a = axis);
  return restore_axes(ctx, onnx::GatherElements(padded, places, "axis"_a = axis));
}

OPWEAVE_TRANSLATION(reduce_from_sum) {
  const Value x = ctx.tensor("data");
  require(is_floating(x.dtype()), "only floats are reduced through a sum");
  const Value wide = x.to(accumulator(x.dtype()));
  const Ints axes = reduced_axes(ctx);
  const auto total = [&](Value terms) { return sum(terms, axes, ctx.boolean("keepdims")); };
  const std::string_view name = ctx.name();
  if (name == "ReduceL1") return total(Abs(wide)).to(x.dtype());
  if (name == "ReduceL2") return Sqrt(total(Mul(wide, wide))).to(x.dtype());
  if (name == "ReduceSumSquare") return total(Mul(wide, wide)).to(x.dtype());
  if (name == "ReduceLogSum") return onnx::Log(total(wide)).to(x.dtype());
  if (name == "ReduceLogSumExp") {
    const Value top = onnx::ReduceMax(wide, axes, "noop_with_empty_axes"_a = 1);
    const Value shift = Where(onnx::IsInf(top), 0, top);
    const Value logs = Add(onnx::Log(sum(Exp(Sub(wide, shift)), axes, true)), shift);
    return restore_axes(ctx, logs).to(x.dtype());
  }
  Size count = 1;
  for (const Axis axis : axes) count = count * x.size(axis);
  // A sum in half precision would overflow long before the mean does.
  if (wide.dtype() == DType::float16) {
    const double root =
        std::sqrt(std::max<int64_t>(count.require_static("the count of a mean"), 1));
    return Div(total(Div(wide, root)), root);
  }
  return Div(total(wide), count).to(x.dtype());
}

OPWEAVE_TRANSLATION(sum_as_product) {
  const Value rows = flatten_to_end(ctx.tensor("data"), reduced_axes(ctx));
  return restore_axes(ctx, MatMul(rows, filled({rows.size(-1), 1}, 1, rows.dtype())));
}

OPWEAVE_TRANSLATION(reduce_negated) {
  const Op opposite = ctx.name() == "ReduceMin" ? onnx::ReduceMax : onnx::ReduceMin;
  std::vector<Arg> arguments = ctx.arguments();
  arguments[0] = Neg(ctx.tensor("data"));
  return Neg(opposite.apply(arguments));
}

OPWEAVE_TRANSLATION(global_pool_as_reduction) {
  const Value x = ctx.tensor("X");
  return (ctx.name() == "GlobalMaxPool" ? onnx::ReduceMax : onnx::ReduceMean)(x, iota(2, x.rank()));
}

OPWEAVE_TRANSLATION(search_from_the_end) {
  const Value x = ctx.tensor("data");
  const Axis axis = ctx.axis("axis", x);
  const Value flipped = onnx::Slice(x, {-1}, {INT64_MIN}, {axis}, {-1});
  return Sub(x.size(axis) - 1, Node(ctx).set("data", flipped).set("select_last_index", 0).emit());
}

OPWEAVE_TRANSLATION(top_k_of_largest) {
  const Value x = ctx.tensor("X");
  const Axis axis = ctx.axis("axis", x);
  const auto oriented = [&](Value values) { return ctx.boolean("largest") ? values : Neg(values); };
  Node node(ctx);
  node.set("X", oriented(x)).set("axis", axis).set("largest", none).set("sorted", none);
  if (ctx.opset() < 10) node.set("K", none).set("k", constants_in(ctx.tensor("K"), "k")[0]);
  Shape shape = x.shape();
  shape[axis] = sizes_in(ctx.tensor("K"))[0];
  const Value found = node.emit_exact();
  return {oriented(found[0].with_type(x.dtype(), shape)), found[1]};
}

OPWEAVE_TRANSLATION(softmax_from_exp) {
  const Value x = ctx.tensor("input");
  const Value wide = x.to(accumulator(x.dtype()));
  const Ints axes{ctx.axis("axis", x)};
  const Value shifted = Sub(wide, onnx::ReduceMax(wide, axes));
  const Value total = sum(Exp(shifted), axes, true);
  const Value y =
      ctx.name() == "Softmax" ? Div(Exp(shifted), total) : Sub(shifted, onnx::Log(total));
  return y.to(x.dtype());
}

OPWEAVE_TRANSLATION(mean_as_pool) {
  const Value x = ctx.tensor("data");
  const Ints axes = reduced_axes(ctx);
  Size count = 1;
  bool is_image = x.rank() > 2 && std::ssize(axes) == x.rank() - 2;
  for (const Axis axis : axes) {
    count = count * x.size(axis);
    is_image &= axis >= 2;
  }
  require(x.numel().lowest() > 0, "a pool takes no empty tensor");
  const Value images =
      is_image ? x : reshape(flatten_to_end(x, axes), {1, x.numel() / count, count, 1});
  const Value means = onnx::GlobalAveragePool(images);
  return is_image && ctx.boolean("keepdims") ? means : restore_axes(ctx, means);
}

}  // namespace opweave::compat
