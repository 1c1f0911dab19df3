// Rewrites of the nodes that pick elements.
#include "indices.hpp"
#include "node.hpp"

namespace opweave::compat {
namespace {

Value gather_exact(const Context& ctx, Value indices) {
  const Value x = ctx.tensor("data");
  return Gather.exact()(x, indices, "axis"_a = ctx.axis("axis", x));
}

}  // namespace

// A row of its own, as the next one may need it to read a size.
OPWEAVE_TRANSLATION(gather_at_known_indices) {
  const Value known = ctx.tensor("indices").contents();
  require(!known.is_none(), "an index may be negative");
  for (const Size index : known.to_sizes())
    require(index.lowest() >= 0, "an index may be negative");
  return gather_exact(ctx, ctx.tensor("indices"));
}

OPWEAVE_TRANSLATION(gather_from_start) {
  const Size size = ctx.tensor("data").size(ctx.integer("axis"));
  return gather_exact(ctx, from_start(ctx.tensor("indices"), size));
}

OPWEAVE_TRANSLATION(gather_elements_as_gather) {
  const Value x = ctx.tensor("data");
  const Value flat = flat_element_indices(x, ctx.tensor("indices"), ctx.axis("axis", x));
  return gather(reshape(x, {x.numel()}), flat, 0);
}

OPWEAVE_TRANSLATION(gather_nd_as_gather) {
  const Rows rows = flat_rows(ctx.tensor("data"), ctx.tensor("indices"), ctx.integer("batch_dims"));
  return gather(rows.table, rows.indices, 0);
}

OPWEAVE_TRANSLATION(compress_as_gather) {
  const Value x = ctx.tensor("input");
  const Value kept = squeeze(onnx::NonZero(ctx.tensor("condition")), {0});
  if (!ctx.has("axis")) return gather(reshape(x, {x.numel()}), kept, 0);
  return gather(x, kept, ctx.integer("axis"));
}

OPWEAVE_TRANSLATION(where_of_bools) {
  const Value condition = ctx.tensor("condition");
  const Value x = ctx.tensor("X");
  const Value y = ctx.tensor("Y");
  if (const Value fixed = known_number(x); x.rank() == 0 && !fixed.is_none()) {
    return fixed.to_bool() ? Or(condition, y) : And(Not(condition), y);
  }
  if (const Value fixed = known_number(y); y.rank() == 0 && !fixed.is_none()) {
    return fixed.to_bool() ? Or(Not(condition), x) : And(condition, x);
  }
  return Or(And(condition, x), And(Not(condition), y));
}

OPWEAVE_TRANSLATION(where_without_where) {
  const Value condition = ctx.tensor("condition");
  const Value x = ctx.tensor("X");
  const Value y = ctx.tensor("Y");
  if (is_integer(x.dtype())) return Add(y, Mul(condition.to(x.dtype()), Sub(x, y)));
  // A product with the mask would let through a NaN or an infinity that was not chosen.
  const Value both = concat({reshape(y, {y.numel()}), reshape(x, {x.numel()})}, 0);
  const Value in_x = Add(element_numbers(x.shape()), y.numel());
  return gather(both, Where(condition, in_x, element_numbers(y.shape())), 0);
}

OPWEAVE_TRANSLATION(gather_as_slices) {
  constexpr size_t most_slices = 64;
  const Value x = ctx.tensor("data");
  const Value indices = ctx.tensor("indices");
  const Axis axis = ctx.axis("axis", x);
  require(!indices.contents().is_none(), "the indices are known only at run time");
  std::vector<std::pair<Size, Size>> runs;
  for (Size index : indices.contents().to_sizes()) {
    require(index.lowest() >= 0 || index.highest() < 0, "the sign of an index is not known");
    if (index.highest() < 0) index = index + x.size(axis);
    // Gather fails past the end, where Slice would give less.
    require(known_less(index, x.size(axis)) && index.lowest() >= 0, "an index may be out of range");
    if (runs.empty() || !known_equal(runs.back().second, index)) runs.emplace_back(index, index);
    runs.back().second = index + 1;
  }
  require(!runs.empty() && runs.size() <= most_slices, "the indices are too scattered to slice");
  ValueList parts;
  for (const auto& [begin, end] : runs) parts.push_back(slice(x, axis, begin, end));
  const Value picked = concat(parts, axis);
  if (indices.rank() == 0) return squeeze(picked, {axis});
  Shape shape = x.shape();
  const Shape own = indices.shape();
  shape.insert(shape.erase(shape.begin() + axis), own.begin(), own.end());
  return indices.rank() == 1 ? picked : reshape(picked, shape);
}

}  // namespace opweave::compat
