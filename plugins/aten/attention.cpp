// Scaled dot-product attention, and the fused layers of torch.nn that are built on it.
#include <cmath>

#include "attention_mask.hpp"
#include "matmul.hpp"
#include "numeric.hpp"
#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

namespace {

Value given_mask(const Context& ctx) {
  return ctx.optional("attn_mask").value_or(ctx.optional("attn_bias"));
}

Value whole_causal_mask(const Context& ctx) {
  if (!ctx.boolean("is_causal")) return none;
  return causal_mask(ctx.tensor("query").size(-2), ctx.tensor("key").size(-2));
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
  const Value x = numeric::widen(ctx.tensor(name));
  const Value query = ctx.tensor("query");
  if (x.rank() < 3 || (ctx.has("enable_gqa") && !ctx.boolean("enable_gqa"))) return x;
  const Size heads = query.size(-3);
  if (known_equal(heads, x.size(-3)) || x.size(-3).is(1)) return x;
  const Value sources = onnx::Div(aten::arange(heads), heads / x.size(-3));
  return onnx::Gather(x, sources, "axis"_a = x.rank() - 3);
}

/// Attention in matrix products, computed in at least 32 bits.
class Attention {
 public:
  explicit Attention(const Context& ctx) {
    const Value query = numeric::widen(ctx.tensor("query"));
    AttentionMask mask(given_mask(ctx), whole_causal_mask(ctx), query.dtype());
    if (ctx.assumes_finite()) mask.gate_blind_queries();
    gate_ = mask.gate;
    scores_ = numeric::matrix_product(query * score_scale(ctx),
                                      swap_last_axes(for_each_head(ctx, "key")));
    if (!mask.bias.is_none()) scores_ = onnx::Add(scores_, mask.bias);
    weights_ = ctx.assumes_finite() ? onnx::Softmax(scores_, "axis"_a = -1) : softmax_with_sink();
    require(!ctx.has("dropout_mask"), "'dropout_mask' is only for PyTorch's own tests");
    if (ctx.floating("dropout_p") > 0) {
      weights_ = aten::dropout(weights_, ctx.scalar("dropout_p"), true);
    }
    mixed_ = numeric::matrix_product(weights_, for_each_head(ctx, "value"));
  }

  Value output() const { return rescaled(mixed_); }
  Value weights() const { return rescaled(weights_); }
  /// [..., queries]; 0 for a query that sees no key.
  Value log_sums() const {
    const Value sums = aten::logsumexp(scores_, {-1}, true);
    if (!assumes_finite()) return aten::squeeze(aten::where(sums == -INFINITY, 0, sums), -1);
    return aten::squeeze(rescaled(sums), -1);
  }

 private:
  /// Scores that are all -inf give zeros in PyTorch. One more score, the lowest finite number,
  /// takes all of the weight in such a row. In any other it takes none, unless it ties with the
  /// best, and then at most half, which `kept_` makes up for.
  Value softmax_with_sink() {
    const Axis last = scores_.rank() - 1;
    const double lowest = -numeric::limits(scores_.dtype()).largest;
    const Value sink =
        numeric::filled(joined(first_sizes(scores_, last), {1}), lowest, scores_.dtype());
    const Value padded = onnx::Concat({scores_, sink}, "axis"_a = last);
    const Value parts = onnx::Split.outputs(2)(onnx::Softmax(padded, "axis"_a = -1),
                                               Shape{scores_.size(last), 1}, "axis"_a = last);
    kept_ = onnx::Clip(1 - parts[1], 0.5);
    return parts[0];
  }

  Value rescaled(Value rows) const {
    if (!kept_.is_none()) return onnx::Div(rows, kept_);
    return gate_.is_none() ? rows : onnx::Mul(rows, gate_);
  }

  Value scores_, weights_, mixed_, gate_, kept_;
};

Value swap_heads_and_length(Value x) { return onnx::Transpose(x, "perm"_a = Ints{0, 2, 1, 3}); }

/// Whether scores are sure to be finite, by a bound on their square.
Value cannot_overflow(const Context& ctx) {
  const auto squares = [&](const char* name) {
    return onnx::ReduceSumSquare(numeric::widen(ctx.tensor(name)), "keepdims"_a = 0);
  };
  return squares("query") * squares("key") < INFINITY;
}

/// [batch, length, heads * width], as models have it, so that their own reshapes cancel ours.
Value join_heads(Value x) { return aten::flatten(swap_heads_and_length(x), 2); }

/// A fused kernel shows no scores, but those that are all -inf leave a NaN in `fused`. Only then is
/// the layer computed again, in products.
Value recomputed_if_spoilt(const Context& ctx, Value fused, bool causal) {
  const Value sum = onnx::ReduceL1(fused, "keepdims"_a = 0);
  Value is_sound = onnx::Equal(sum, sum);
  // ONNX Runtime's causal kernels may leave none.
  if (causal) is_sound = is_sound & cannot_overflow(ctx);
  Subgraph again;
  const Value exact = again.finish({join_heads(Attention(ctx).output()).to(fused.dtype())});
  Subgraph as_it_is;
  const Value kept = as_it_is.finish({fused});
  return onnx::If.outputs(1)(is_sound, "then_branch"_a = kept, "else_branch"_a = exact)[0]
      .with_type_of(fused);
}

/// `operand`, behind a check that nothing is empty. ONNX Runtime's kernels fail there, or kill the
/// process.
Value checked(const Context& ctx, Value operand) {
  const Value query = ctx.tensor("query");
  const Value filled = (query.size(0) > 0) & (query.size(2) > 0) & (ctx.tensor("key").size(2) > 0);
  return assuming(operand, filled, "a fused attention kernel takes no empty tensor");
}

/// `heads`, as [batch, length, heads, width], joined and multiplied by a mask's gate, if it has
/// one.
Value gated(Value heads, Value gate) {
  if (gate.is_none()) return aten::flatten(heads, 2);
  gate = reshaped(gate, joined(Shape(4 - gate.rank(), 1), gate.shape()));
  if (gate.size(1).is(1)) return onnx::Mul(aten::flatten(heads, 2), aten::squeeze(gate, 1));
  return aten::flatten(onnx::Mul(heads, swap_heads_and_length(gate)), 2);
}

/// By a kernel that is `causal` itself, or else gets the whole mask.
Value fused_attention(const Context& ctx, bool causal) {
  Value query = ctx.tensor("query");
  const Value key = ctx.tensor("key");
  const Value value = ctx.tensor("value");
  const auto split = [&](Value x, Size width) {
    return swap_heads_and_length(aten::unflatten(x, 2, {ctx.tensor("query").size(1), width}));
  };
  AttentionMask mask(given_mask(ctx), causal ? none : whole_causal_mask(ctx), query.dtype());
  mask.gate_blind_queries();
  if (!given_mask(ctx).is_none() && is_floating(given_mask(ctx).dtype())) mask.lift_lowest_rows();
  Value bias = mask.bias;
  // Layers share their bias, and so its check.
  if (bias.is_none()) {
    query = split(checked(ctx, join_heads(query)), query.size(3));
  } else {
    bias = checked(ctx, onnx::Expand(bias, {1, 1, query.size(2), key.size(2)}));
  }
  const Value output = gated(
      Op("opweave::fused_attention")(query, key, value, bias, causal, score_scale(ctx).to_double()),
      mask.gate);
  return split(ctx.assumes_finite() ? output : recomputed_if_spoilt(ctx, output, causal),
               value.size(3));
}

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
  const Value scores = numeric::matrix_product(project(0) * scale, swap_last_axes(project(1)));
  const Value shares =
      ctx.has("mask") ? Op("aten::_masked_softmax")(scores, ctx.tensor("mask").to(DType::boolean),
                                                    3, ctx.optional("mask_type"))
                      : aten::softmax(scores, -1);
  const Value mixed =
      flatten_last(aten::transpose(numeric::matrix_product(shares, project(2)), 1, 2), 2);
  return {aten::linear(mixed, ctx.tensor("proj_weight"), ctx.tensor("proj_bias")), shares};
}

}  // namespace

OPWEAVE_TRANSLATION(attention) { return Attention(ctx).output(); }

OPWEAVE_TRANSLATION(attention_by_fused_kernel) {
  const Value query = ctx.tensor("query");
  const Value key = ctx.tensor("key");
  const Value value = ctx.tensor("value");
  for (const Value each : {query, key, value}) {
    require(each.rank() == 4 && each.size(1).is_static() && each.size(3).is_static(),
            "a fused kernel takes [batch, heads, length, width], with static heads and width");
    require(!each.numel().is(0), "a fused kernel takes no empty tensors");
    require(known_equal(each.size(0), query.size(0)),
            "a fused kernel does not broadcast the batch");
  }
  require(known_equal(key.size(1), value.size(1)) && (query.size(1) % key.size(1)).is(0),
          "a fused kernel does not broadcast heads");
  // Kernels line up queries and keys of different lengths each in their own way.
  if (ctx.boolean("is_causal") && given_mask(ctx).is_none() &&
      known_equal(query.size(2), key.size(2))) {
    if (const auto output = attempt([&] { return fused_attention(ctx, true); })) return *output;
  }
  return fused_attention(ctx, false);
}

OPWEAVE_TRANSLATION(attention_node) {
  const double scale = ctx.floating("scale");
  require(scale > 0, "Attention takes the root of its scale");
  return swap_heads_and_length(onnx::Attention(
      ctx.tensor("query"), ctx.tensor("key"), ctx.tensor("value"), ctx.optional("bias"),
      "is_causal"_a = ctx.integer("is_causal"), "scale"_a = scale));
}

OPWEAVE_TRANSLATION(attention_with_weights) {
  const Attention attention(ctx);
  return {attention.output(), attention.weights()};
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
  return {output, Attention(ctx).log_sums()};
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
