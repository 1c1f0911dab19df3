// Ops that drop repeated elements or slices.
#include "layout.hpp"
#include "scatter.hpp"

using namespace opweave;
using namespace opweave::layout;

namespace {

// Equal slices along an axis, as groups: one member of each, each slice's group, and their sizes.
struct Groups {
  Value members, inverse, counts;
};

// Groups the slices of `x` that are equal and next to each other.
Groups runs(Value x, Axis axis) {
  const Size size = x.size(axis);
  const Size pairs = max(size - 1, 0);
  Value differs = narrow(x, axis, 1, pairs) != narrow(x, axis, 0, pairs);
  if (x.rank() > 1) differs = aten::any(differs, other_axes(x.rank(), {axis}));
  const Value begins =
      concat({aten::new_ones(differs, {min(size, 1)}), differs}, 0).with_shape({size});
  const Value starts = aten::nonzero_numpy(begins)[0];
  const Value edges = concat({starts, Value(Shape{size}).to(DType::int64)}, 0);
  return {starts, aten::cumsum(begins, 0) - 1, narrow(edges, 0, 1, starts.size(0)) - starts};
}

// Groups all equal slices of a tensor of integers, in rising order.
Groups integer_groups(Value x, Axis axis) {
  const Value found = onnx::Unique.outputs(4)(x.to(DType::int64), "axis"_a = axis);
  const Value members = found[1].with_type(DType::int64, ValueList{none});
  return {members, found[2].with_type(DType::int64, Shape{x.size(axis)}),
          found[3].with_type(DType::int64, members.shape())};
}

// Groups all equal elements of a vector, in rising order. Unique leaves open what NaN does, where
// PyTorch keeps each one, so floats are sorted instead.
Groups element_groups(Value x) {
  if (!is_floating(x.dtype())) return integer_groups(x, 0);
  const Value sorted = aten::sort(x);
  const Value order = sorted[1];
  const Groups groups = runs(sorted[0], 0);
  return {aten::index_select(order, 0, groups.members),
          scatter_elements(order, 0, order, groups.inverse, Combine::replace), groups.counts};
}

Groups slice_groups(Value x, Axis axis) {
  // Floats are replaced by their ranks.
  return integer_groups(
      is_floating(x.dtype()) ? reshape(element_groups(flatten(x)).inverse, x.shape()) : x, axis);
}

}  // namespace

OPWEAVE_TRANSLATION(unique) {
  const Value self = ctx.tensor("self");
  // This op treats a vector as it does without a dim, and so leaves out what is not asked for.
  const bool is_flat = ctx.name() == "unique_consecutive" && self.rank() == 1;
  const bool along_dim = ctx.has("dim") && !(is_flat && ctx.integer("dim") == 0);
  const Value x = along_dim ? at_least_1d(self) : flatten(self);
  const Axis axis = along_dim ? ctx.axis("dim", x) : 0;
  const Value nothing = positions(0);
  const Groups groups = known_empty(x)                        ? Groups{nothing, nothing, nothing}
                        : ctx.name().ends_with("consecutive") ? runs(x, axis)
                        : along_dim                           ? slice_groups(x, axis)
                                                              : element_groups(x);
  const Value values = aten::index_select(x, axis, groups.members);
  if (along_dim) return {values, groups.inverse, groups.counts};
  const Value inverse =
      ctx.boolean("return_inverse") ? reshape(groups.inverse, self.shape()) : nothing;
  if (!ctx.has("return_counts")) return {values, inverse};
  return {values, inverse, ctx.boolean("return_counts") ? groups.counts : nothing};
}
