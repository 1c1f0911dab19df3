// Scaled dot-product attention, and the fused layers of torch.nn that are built on it.
#include <cmath>

#include "attention_mask.hpp"
#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

namespace {

Value given_mask(const Context& ctx) {
  return ctx.optional("attn_mask").value_or(ctx.optional("attn_bias"));
}

AttentionMask whole_mask(const Context& ctx, DType dtype) {
  const Value causal = ctx.boolean("is_causal")
                           ? causal_mask(ctx.tensor("query").size(-2), ctx.tensor("key").size(-2))
                           : none;
  return {given_mask(ctx), causal, dtype};
}

Value score_scale(const Context& ctx) {
  if (ctx.has("scale")) return ctx.scalar("scale");
  const Size width = ctx.tensor("query").size(-1);
  if (const auto known = width.static_value()) return 1 / std::sqrt(std::max<int64_t>(*known, 1));
  return Op("operator::pow")(Op("operator::sym_float")(width), -0.5);
}

Value swap_last_axes(Value x) {
  const int64_t rank = x.rank();
  return onnx::Transpose(x, "perm"_a = joined(iota(0, rank - 2), {rank - 1, rank - 2}));
}

/// Gives each head of the query its own copy of the keys or values that its group shares.
Value for_each_head(const Context& ctx, const char* name) {
  const Value x = ctx.tensor(name);
  const Value query = ctx.tensor("query");
  if (x.rank() < 3 || (ctx.has("enable_gqa") && !ctx.boolean("enable_gqa"))) return x;
  const Size heads = query.size(-3);
  if (known_equal(heads, x.size(-3)) || x.size(-3).is(1)) return x;
  const Value sources = onnx::Div(aten::arange(heads), heads / x.size(-3));
  return onnx::Gather(x, sources, "axis"_a = x.rank() - 3);
}

struct Attention {
  explicit Attention(const Context& ctx) : mask(whole_mask(ctx, ctx.tensor("query").dtype())) {
    scores = onnx::MatMul(ctx.tensor("query") * score_scale(ctx),
                          swap_last_axes(for_each_head(ctx, "key")));
    if (!mask.bias.is_none()) scores = onnx::Add(scores, mask.bias);
    weights = onnx::Softmax(scores, "axis"_a = -1);
    require(!ctx.has("dropout_mask"), "'dropout_mask' is only for PyTorch's own tests");
    if (ctx.floating("dropout_p") > 0) {
      weights = aten::dropout(weights, ctx.scalar("dropout_p"), true);
    }
    output = mask.silence(onnx::MatMul(weights, for_each_head(ctx, "value")));
  }
  AttentionMask mask;
  Value scores, weights, output;
};

Value split_heads(Value x, int64_t heads) {
  return aten::transpose(aten::unflatten(x, -1, {heads, x.size(-1) / heads}), 1, 2);
}

/// The output of torch.nn.MultiheadAttention's fast path, and the weights of each head.
ValueList multi_head(const Context& ctx, const ValueList& inputs, int64_t heads) {
  const ValueList weights = aten::chunk(ctx.tensor("qkv_weight"), 3).items();
  const ValueList biases = aten::chunk(ctx.tensor("qkv_bias"), 3).items();
  const auto project = [&](size_t i) {
    return split_heads(aten::linear(inputs[i], weights[i], biases[i]), heads);
  };
  const double scale = 1 / std::sqrt(ctx.integer("embed_dim") / heads);
  const Value scores = onnx::MatMul(project(0) * scale, swap_last_axes(project(1)));
  const Value shares =
      ctx.has("mask") ? Op("aten::_masked_softmax")(scores, ctx.tensor("mask").to(DType::boolean),
                                                    3, ctx.optional("mask_type"))
                      : aten::softmax(scores, -1);
  const Value mixed = flatten_last(aten::transpose(onnx::MatMul(shares, project(2)), 1, 2), 2);
  return {aten::linear(mixed, ctx.tensor("proj_weight"), ctx.tensor("proj_bias")), shares};
}

}  // namespace

OPWEAVE_TRANSLATION(attention) { return Attention(ctx).output; }

OPWEAVE_TRANSLATION(attention_node) {
  const Value query = ctx.tensor("query");
  const Value key = ctx.tensor("key");
  const Value value = ctx.tensor("value");
  for (const Value each : {query, key, value}) {
    require(each.rank() == 4 && each.size(1).is_static() && each.size(3).is_static(),
            "Attention takes [batch, heads, length, width], with static heads and width");
    require(!each.numel().is(0), "Attention takes no empty tensors");
    require(known_equal(each.size(0), query.size(0)), "Attention does not broadcast the batch");
  }
  require(known_equal(key.size(1), value.size(1)) && (query.size(1) % key.size(1)).is(0),
          "Attention does not broadcast heads");
  const double scale = score_scale(ctx).to_double();
  require(scale > 0, "Attention takes the root of its scale");
  if (given_mask(ctx).is_none()) {
    return onnx::Attention(query, key, value, "is_causal"_a = ctx.integer("is_causal"),
                           "scale"_a = scale);
  }
  const AttentionMask mask = whole_mask(ctx, query.dtype());
  return mask.silence(onnx::Attention(query, key, value, mask.full_bias(query.size(2), key.size(2)),
                                      "scale"_a = scale));
}

OPWEAVE_TRANSLATION(attention_with_weights) {
  const Attention attention(ctx);
  return {attention.output, attention.mask.silence(attention.weights)};
}

// Beside the output, a backend's kernel returns what its backward pass needs.
OPWEAVE_TRANSLATION(attention_kernel) {
  const Value query = ctx.tensor("query");
  // The GPU's flash kernel alone lines up the last query with the last key.
  require(!ctx.name().ends_with("flash_attention") || !ctx.boolean("is_causal") ||
              known_equal(query.size(-2), ctx.tensor("key").size(-2)),
          "causal flash attention needs as many queries as keys");
  const Value output = aten::scaled_dot_product_attention(
      query, ctx.tensor("key"), ctx.tensor("value"), given_mask(ctx), ctx.scalar("dropout_p"),
      ctx.scalar("is_causal"), "scale"_a = ctx.optional("scale"), "enable_gqa"_a = true);
  if (ctx.name().ends_with("efficient_attention")) return {output, none, none, none};
  if (!ctx.name().ends_with("for_cpu")) return joined({output}, ValueList(8));
  if (is_half(query.dtype())) return {output, none};
  const Attention attention(ctx);
  const Value log_sums = attention.mask.silence(aten::logsumexp(attention.scores, {-1}, true));
  return {output, aten::squeeze(log_sums, -1)};
}

OPWEAVE_TRANSLATION(multi_head_attention) {
  const ValueList results = multi_head(
      ctx, {ctx.tensor("query"), ctx.tensor("key"), ctx.tensor("value")}, ctx.integer("num_head"));
  if (!ctx.boolean("need_weights")) return {results[0], none};
  if (!ctx.boolean("average_attn_weights")) return results;
  return {results[0], aten::mean(results[1], Ints{1})};
}

OPWEAVE_TRANSLATION(transformer_encoder_layer) {
  const auto attend = [&](Value x) {
    return multi_head(ctx, {x, x, x}, ctx.integer("num_heads"))[0];
  };
  const auto feed_forward = [&](Value x) {
    x = aten::linear(x, ctx.tensor("ffn_weight_1"), ctx.tensor("ffn_bias_1"));
    x = ctx.boolean("use_gelu") ? aten::gelu(x) : aten::relu(x);
    return aten::linear(x, ctx.tensor("ffn_weight_2"), ctx.tensor("ffn_bias_2"));
  };
  const auto normalise = [&](Value x, const std::string& number) {
    return aten::layer_norm(x, {x.size(-1)}, ctx.tensor("norm_weight_" + number),
                            ctx.tensor("norm_bias_" + number), ctx.scalar("eps"));
  };
  Value x = ctx.tensor("src");
  if (ctx.boolean("norm_first")) {
    x = x + attend(normalise(x, "1"));
    return x + feed_forward(normalise(x, "2"));
  }
  x = normalise(x + attend(x), "1");
  return normalise(x + feed_forward(x), "2");
}
