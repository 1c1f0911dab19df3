// Attention in which several heads of the query share one head of a cache of keys and values.
#include "numeric.hpp"

using namespace opweave;

namespace {

/// `x` as it was before each of its heads was repeated, if it was.
Value unrepeated(Value x) {
  const auto joined = producer(x, "onnx::Reshape");
  if (!joined) return x;
  const Value groups = joined->argument("data");
  const auto expanded = producer(groups, "onnx::Expand");
  if (!expanded || groups.rank() != 5) return x;
  const Value source = expanded->argument("input");
  const Shape shared = {x.size(0), groups.size(1), 1, x.size(2), x.size(3)};
  bool fits = source.rank() == 5 && known_equal(groups.size(1) * groups.size(2), x.size(1));
  for (const Axis axis : iota(0, 5)) {
    fits = fits && known_equal(source.size(axis), shared[axis]) &&
           (axis == 2 || known_equal(groups.size(axis), shared[axis]));
  }
  return fits ? aten::squeeze(source, 2) : x;
}

/// The mask for rows of queries that count through each position's group.
Value mask_of_rows(Value mask, Size length, int64_t shared, int64_t group) {
  while (mask.rank() < 4) mask = aten::unsqueeze(mask, 0);
  const bool has_heads = !mask.size(1).is(1);
  if (!has_heads && mask.size(2).is(1)) return mask;
  require(!has_heads || mask.size(1).is(shared * group), "the mask's heads must be static");
  mask = has_heads ? aten::transpose(aten::unflatten(mask, 1, {shared, group}), 2, 3)
                   : aten::unsqueeze(mask, 3);
  return aten::flatten(aten::expand(mask, {-1, -1, length, group, -1}), 2, 3);
}

}  // namespace

// The heads of a group become rows of one head, so the cache is neither copied nor read for each.
OPWEAVE_TRANSLATION(attention_of_groups) {
  const Value query = ctx.tensor("query");
  const Value key = unrepeated(ctx.tensor("key"));
  const Value value = unrepeated(ctx.tensor("value"));
  const Size batch = query.size(0);
  const Size length = query.size(2);
  const int64_t heads = query.size(1).require_static("the number of heads");
  const int64_t shared = key.size(1).require_static("the number of heads");
  require(shared > 0 && shared < heads && heads % shared == 0 && value.size(1).is(shared),
          "no heads share their keys");
  require(known_equal(key.size(0), batch) && known_equal(value.size(0), batch),
          "the batch is broadcast");
  require(!known_less_equal(key.size(2), length), "copying so few keys costs no more");

  const int64_t group = heads / shared;
  const auto swapped = [](Value x, Axis axis) { return aten::transpose(x, axis, axis + 1); };
  const Value by_group = swapped(aten::unflatten(swapped(query, 1), 2, {shared, group}), 2);
  const Value mask =
      ctx.has("attn_mask") ? mask_of_rows(ctx.tensor("attn_mask"), length, shared, group) : none;
  const Value mixed =
      aten::scaled_dot_product_attention(swapped(aten::flatten(by_group, 1, 2), 1), key, value,
                                         mask, "scale"_a = ctx.optional("scale"));
  const Value by_head = swapped(aten::unflatten(swapped(mixed, 1), 1, {length, group}), 2);
  return swapped(aten::flatten(by_head, 2, 3), 1);
}
