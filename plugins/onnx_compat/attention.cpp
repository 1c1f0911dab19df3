// Attention and rotary embedding from matrix products and slices.
#include <cmath>

#include "node.hpp"

namespace opweave::compat {
namespace {

/// From [batch, length, heads * size] to [batch, heads, length, size], unless it is that already.
Value split_heads(const Context& ctx, Value x, const char* count) {
  if (x.rank() == 4) return x;
  const int64_t heads = ctx.integer(count);
  return transpose(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), {0, 2, 1, 3});
}

Value join_heads(Value x) {
  return reshape(transpose(x, {0, 2, 1, 3}), {x.size(0), x.size(2), x.size(1) * x.size(3)});
}

Value repeat_heads(Value x, Size heads) {
  if (known_equal(x.size(1), heads) || x.size(1).is(1)) return x;
  const Value repeated = Expand(unsqueeze(x, {2}), Shape{heads / x.size(1), 1, 1});
  return reshape(repeated, {x.size(0), heads, x.size(2), x.size(3)});
}

Value bias_of(Value allowed, DType dtype) {
  return Where(allowed, Value(0).to(dtype), Value(-infinity).to(dtype));
}

}  // namespace

OPWEAVE_TRANSLATION(attention_from_products) {
  require(!ctx.has("nonpad_kv_seqlen"), "a padded cache cannot be rewritten");
  const Value query = split_heads(ctx, ctx.tensor("Q"), "q_num_heads");
  const DType dtype = query.dtype();
  const auto with_past = [&](const char* name, const char* past) {
    const Value now = split_heads(ctx, ctx.tensor(name), "kv_num_heads");
    return ctx.has(past) ? concat({ctx.tensor(past), now}, 2) : now;
  };
  const Value key = with_past("K", "past_key");
  const Value value = with_past("V", "past_value");
  const Size depth = query.size(3);
  Value scale = ctx.optional("scale");
  if (scale.is_none() && depth.is_static()) scale = 1 / std::sqrt(depth.lowest());
  if (scale.is_none()) scale = Div(1, Sqrt(Value(depth).to(dtype)));
  // Scaling first keeps float16 scores from overflowing.
  Value scores = MatMul(Mul(query, scale), move_axis(repeat_heads(key, query.size(1)), 2, 3));
  if (const double cap = ctx.floating("softcap"); cap != 0) {
    scores = Mul(onnx::Tanh(Div(scores, cap)), cap);
  }
  if (ctx.has("attn_mask")) {
    const Value mask = ctx.tensor("attn_mask");
    scores = Add(scores, mask.dtype() == DType::boolean ? bias_of(mask, dtype) : mask.to(dtype));
  }
  if (ctx.boolean("is_causal")) {
    const Size seen = ctx.has("past_key") ? ctx.tensor("past_key").size(2) : 0;
    const Value limits = column(Add(positions(query.size(2)), seen + 1));
    scores = Add(scores, bias_of(Less(positions(key.size(2)), limits), dtype));
  }
  if (ctx.has("softmax_precision")) {
    scores = scores.to(static_cast<DType>(ctx.integer("softmax_precision")));
  }
  // Scores that are all -inf give zeros.
  const Value weights =
      ctx.assumes_finite() ? onnx::Softmax(scores) : Op("aten::_safe_softmax")(scores, -1);
  const Value y = MatMul(weights.to(dtype), repeat_heads(value, query.size(1)));
  return awaited(ctx, {ctx.tensor("Q").rank() == 4 ? y : join_heads(y), key, value});
}

OPWEAVE_TRANSLATION(rotary_embedding_from_slices) {
  const Value x = split_heads(ctx, ctx.tensor("X"), "num_heads");
  const Size depth = x.size(3);
  const int64_t given = ctx.integer("rotary_embedding_dim");
  const Size rotated = given > 0 ? given : depth;
  const auto table = [&](const char* name) {
    const Value cache = ctx.tensor(name);
    const Value rows =
        ctx.has("position_ids") ? gather(cache, ctx.tensor("position_ids"), 0) : cache;
    return unsqueeze(slice(rows, 2, 0, rotated / 2), {1});
  };
  const bool interleaved = ctx.boolean("interleaved");
  const auto part = [&](int64_t which) {
    if (interleaved) return onnx::Slice(x, {which}, Shape{rotated}, {3}, {2});
    return slice(x, 3, rotated / 2 * which, rotated / 2 * (which + 1));
  };
  const Value real = Sub(Mul(part(0), table("cos_cache")), Mul(part(1), table("sin_cache")));
  const Value imag = Add(Mul(part(0), table("sin_cache")), Mul(part(1), table("cos_cache")));
  ValueList parts{real, imag};
  if (interleaved) parts = {flatten_to_end(concat({column(real), column(imag)}, 4), {3, 4})};
  if (!known_equal(rotated, depth)) parts.push_back(slice(x, 3, rotated, depth));
  const Value y = concat(parts, 3);
  return ctx.tensor("X").rank() == 4 ? y : join_heads(y);
}

}  // namespace opweave::compat
