// Attention and rotary embedding. The kernels take [batch, length, heads * width], so the
// transposes around them cancel those that a model has of its own.
#include <opweave/plugin.hpp>

using namespace opweave;

namespace {

void supersede(Value earlier, Value same) { Op("opweave::supersede")(earlier, same); }

int64_t head_count(Value x) { return x.size(1).require_static("the number of heads"); }
int64_t head_width(Value x) { return x.size(3).require_static("the width of a head"); }

Value join_heads(Value x) { return aten::flatten(aten::transpose(x, 1, 2), 2); }

/// A kernel's output as [batch, length, heads, width], with the batch, heads and length of `like`.
Value split_heads(Value x, Value like, int64_t width) {
  const Size heads = like.size(1);
  x = x.with_type(like.dtype(), Shape{like.size(0), like.size(2), heads * width});
  return aten::unflatten(x, 2, {heads, width});
}

/// The operands of attention, if the kernels can take them.
struct Operands {
  explicit Operands(const Context& ctx)
      : query(ctx.tensor("query")),
        key(ctx.tensor("key")),
        value(ctx.tensor("value")),
        scale(ctx.floating("scale")) {
    require(scale != 0, "the kernel reads a scale of 0 as its default");
  }
  Value query, key, value;
  double scale;
};

/// Keys or values that are those of earlier steps, and then new ones.
struct Cache {
  explicit Cache(Value whole) {
    const auto joined = producer(whole, "onnx::Concat");
    require(joined && joined->argument("inputs").length() == 2 &&
                whole.axis(joined->argument("axis").to_int()) == 2,
            "there is no cache");
    past = joined->argument("inputs")[0];
    fresh = joined->argument("inputs")[1];
  }
  Value past, fresh;
};

constexpr int64_t most_queries_of_a_key = 1024;

}  // namespace

OPWEAVE_TRANSLATION(causal_attention) {
  const auto [query, key, value, scale] = Operands(ctx);
  const Size length = query.size(2);
  require(head_width(query) % 8 == 0 && head_width(value) == head_width(query),
          "the kernel needs heads of one width, which 8 divides");
  const Value last_positions = aten::full({query.size(0)}, length - 1, "dtype"_a = DType::int32);
  const Value results = Op("com.microsoft::GroupQueryAttention")
                            .outputs(3)(join_heads(query), join_heads(key), join_heads(value), none,
                                        none, last_positions, Value(length).to(DType::int32),
                                        "num_heads"_a = head_count(query),
                                        "kv_num_heads"_a = head_count(key), "scale"_a = scale);
  for (const int cache : {1, 2}) results[cache].with_type_of(key);
  return split_heads(results[0], query, head_width(query));
}

OPWEAVE_TRANSLATION(attention_with_cache) {
  const auto [query, key, value, scale] = Operands(ctx);
  require(head_count(key) == head_count(query) && head_width(value) == head_width(query),
          "the kernel needs a cache with the query's heads");
  const Cache keys(key);
  const Cache values(value);
  require(known_equal(keys.past.size(2), values.past.size(2)),
          "the kernel needs as many new values as keys");
  // Then the check that there are queries covers the new keys.
  require(known_less_equal(query.size(2), keys.fresh.size(2) * most_queries_of_a_key),
          "the kernel needs new keys");
  const Value results =
      Op("com.microsoft::MultiHeadAttention")
          .outputs(3)(join_heads(query), join_heads(keys.fresh), join_heads(values.fresh), none,
                      none, ctx.optional("bias"), keys.past, values.past,
                      "num_heads"_a = head_count(query), "scale"_a = scale);
  supersede(key, results[1].with_type_of(key));
  supersede(value, results[2].with_type_of(value));
  return split_heads(results[0], query, head_width(value));
}

OPWEAVE_TRANSLATION(multi_head_attention) {
  const auto [query, key, value, scale] = Operands(ctx);
  const int64_t group = head_count(query) / head_count(key);
  // Keys that were computed earlier, as an encoder's are, would have to be copied to be joined.
  const bool stay_split = group == 1 && head_width(value) == head_width(key) &&
                          !producer(key, "onnx::Transpose") && !producer(value, "onnx::Transpose");
  const auto for_each_head = [&](Value x) {
    return stay_split ? x : join_heads(group == 1 ? x : aten::repeat_interleave(x, group, 1));
  };
  const Value mixed = Op("com.microsoft::MultiHeadAttention")(
      join_heads(query), for_each_head(key), for_each_head(value), none, none, ctx.optional("bias"),
      "num_heads"_a = head_count(query), "scale"_a = scale);
  return split_heads(mixed, query, head_width(value));
}

OPWEAVE_TRANSLATION(rotary_embedding) {
  const Value x = ctx.tensor("x");
  const Value angles = ctx.tensor("angles");
  const Size half = ctx.size("half");
  require(known_equal(half * 2, head_width(x)) && known_equal(half, angles.size(2)) &&
              (!ctx.has("end") || known_less_equal(half * 2, ctx.size("end"))),
          "the whole head must be rotated, half against half");
  require(known_equal(angles.size(1), x.size(2)), "each position needs angles of its own");
  require(angles.size(0).is(1) || known_equal(angles.size(0), x.size(0)),
          "the angles would widen the batch");

  const Value rows = aten::flatten(angles, 0, 1);
  const Value gain = ctx.scalar("gain");
  const auto table = [&](Value values) { return gain.is(1) ? values : values * gain; };
  const Value numbers = aten::reshape(aten::arange(rows.size(0)), {angles.size(0), x.size(2)});
  const Value rotated = onnx::RotaryEmbedding(
      join_heads(x), table(aten::cos(rows)), table(aten::sin(rows)),
      aten::expand(numbers, {x.size(0), x.size(2)}), "num_heads"_a = head_count(x));
  return aten::transpose(split_heads(rotated, x, head_width(x)), 1, 2);
}
