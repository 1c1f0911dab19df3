// Embedding tables: bags of rows, and the limit on a row's norm.
#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

namespace {

enum BagMode : uint8_t { bag_sum, bag_mean, bag_max };

/// The bag of each of `count` indices: how many bags start at or before it, less one.
Value bag_numbers(Value starts, Size count) {
  const Value marks =
      aten::scatter_add(aten::new_zeros(starts, {count + 1}), 0, starts, aten::ones_like(starts));
  return aten::cumsum(aten::narrow(marks, 0, 0, count), 0) - 1;
}

}  // namespace

OPWEAVE_TRANSLATION(embedding_bag) {
  const Value weight = ctx.tensor("weight");
  const Value indices = aten::flatten(ctx.tensor("indices"));
  const Value offsets = ctx.tensor("offsets").to(DType::int64);
  const Size bags = offsets.size(0) - (ctx.boolean("include_last_offset") ? 1 : 0);
  const int64_t mode = ctx.integer("mode");
  const Size count = indices.size(0);

  // Padding goes to a spare bag at the end.
  Value bag = bag_numbers(aten::narrow(offsets, 0, 0, bags), count);
  Size padding = ctx.has("padding_idx") ? ctx.size("padding_idx") : -1;
  // Only the public op counts from the end; to the others, -1 means none.
  if (ctx.name() == "embedding_bag" && ctx.has("padding_idx")) padding = padding % weight.size(0);
  if (padding.highest() >= 0) bag = aten::where(indices == padding, bags, bag);

  Value rows = aten::embedding(weight, indices);
  // A last offset should be the number of indices. If it is less, PyTorch's fast kernel skips the
  // remaining rows, though it counts them, while its other kernels add them to the last bag.
  if (ctx.boolean("include_last_offset") && mode != bag_max && padding.highest() < 0 &&
      weight.dtype() != DType::float64) {
    const Value used = aten::arange(count) < aten::select(offsets, 0, -1);
    rows = aten::where(with_trailing_axes(used, 1), rows, 0);
  }
  if (ctx.has("per_sample_weights")) {
    rows = rows * with_trailing_axes(aten::flatten(ctx.tensor("per_sample_weights")), 1);
  }
  const Value zeros = aten::new_zeros(rows, {bags + 1, weight.size(1)});
  const Value targets = aten::expand(with_trailing_axes(bag, 1), rows.shape());
  const Value reduced = mode == bag_sum ? aten::scatter_add(zeros, 0, targets, rows)
                                        : aten::scatter_reduce(zeros, 0, targets, rows,
                                                               mode == bag_mean ? "mean" : "amax",
                                                               "include_self"_a = false);
  // The other results serve the backward pass, and differ between PyTorch's own kernels.
  return {aten::narrow(reduced, 0, 0, bags), none, none, none};
}

OPWEAVE_TRANSLATION(embedding_renorm) {
  const Value table = ctx.tensor("self");
  const Value indices = aten::flatten(ctx.tensor("indices")).to(DType::int64);
  if (indices.numel().is(0)) return table;
  const Value rows = aten::renorm(aten::embedding(table, indices), ctx.scalar("norm_type"), 0,
                                  ctx.scalar("max_norm"));
  return aten::index_put(table, {indices}, rows);
}
