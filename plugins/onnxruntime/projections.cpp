// Moves a reordering of heads into the weights of the product beside it. Attention in groups has
// one on each side, and with few cached tokens they would cost a fortieth of a step.
#include <opweave/plugin.hpp>

using namespace opweave;

namespace {

const Ints swap_of_groups = {0, 1, 3, 2, 4};

/// The last three axes of [batch, length, outer, inner, width].
struct Heads {
  explicit Heads(Value groups)
      : outer(groups.size(2).require_static("the number of heads")),
        inner(groups.size(3).require_static("the number of heads")),
        width(groups.size(4).require_static("the width of a head")) {}

  int64_t elements() const { return outer * inner * width; }
  int64_t outer, inner, width;
};

Value reshaped(Value x, const Shape& shape) { return onnx::Reshape(x, shape, "allowzero"_a = 1); }

bool is_used_once(Value x) { return users(x).size() == 1; }

/// With the outer and the inner heads along `axis` swapped.
Value swapped_weight(Value weight, Axis axis, const Heads& heads) {
  require(weight.is_constant() && is_used_once(weight) && weight.size(axis).is(heads.elements()),
          "the product has no weight of its own");
  const Shape shape = weight.shape();
  const Shape split = {product(shape, 0, axis), heads.outer, heads.inner,
                       product(shape, axis + 1) * heads.width};
  return reshaped(onnx::Transpose(reshaped(weight, split), "perm"_a = Ints{0, 2, 1, 3}), shape);
}

/// `x`, computed again with the heads along its last axis swapped.
Value swapped_projection(Value x, const Heads& heads) {
  const auto node = producer(x);
  require(node && is_used_once(x), "the heads are needed in their order too");
  if (node->op() == "onnx::MatMul" && node->argument("B").rank() == 2)
    return onnx::MatMul(node->argument("A"), swapped_weight(node->argument("B"), 1, heads));
  if (node->op() == "onnx::Add" && node->argument("B").rank() == 1) {
    require(node->argument("A").size(-1).is(heads.elements()), "the sum is broadcast");
    return onnx::Add(swapped_projection(node->argument("A"), heads),
                     swapped_weight(node->argument("B"), 0, heads));
  }
  require(node->op() == "onnx::RotaryEmbedding" &&
              node->argument("num_heads").is(static_cast<double>(heads.outer * heads.inner)),
          "the heads do not come from a product");
  return onnx::RotaryEmbedding(
      swapped_projection(node->argument("X"), heads), node->argument("cos_cache"),
      node->argument("sin_cache"), node->argument("position_ids"),
      "interleaved"_a = node->argument("interleaved"), "num_heads"_a = node->argument("num_heads"),
      "rotary_embedding_dim"_a = node->argument("rotary_embedding_dim"));
}

}  // namespace

OPWEAVE_TRANSLATION(swap_heads_in_product_before) {
  const Value groups = ctx.tensor("data");
  const Heads heads(groups);
  const auto split = producer(groups, "onnx::Reshape");
  require(split && is_used_once(groups), "the heads do not come from a product");
  const Value x = split->argument("data");
  require(x.rank() == 3 && x.size(2).is(heads.elements()), "the heads do not come from one axis");
  return reshaped(swapped_projection(x, heads),
                  {groups.size(0), groups.size(1), heads.inner, heads.outer, heads.width});
}

OPWEAVE_TRANSLATION(swap_heads_in_product_after) {
  const Value x = ctx.tensor("A");
  const auto joined = producer(x, "onnx::Reshape");
  const auto swap = joined ? producer(joined->argument("data"), "onnx::Transpose") : std::nullopt;
  require(swap && !swap->argument("perm").is_none() &&
              swap->argument("perm").to_ints() == swap_of_groups && is_used_once(x),
          "no heads are swapped before it");
  const Value groups = swap->argument("data");
  // The weight's rows are in the order that the swap gives.
  const Heads heads(joined->argument("data"));
  require(x.size(-1).is(heads.elements()), "the heads do not go to one axis");
  return onnx::MatMul(reshaped(groups, x.shape()), swapped_weight(ctx.tensor("B"), 0, heads));
}
