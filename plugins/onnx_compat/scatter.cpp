// Rewrites of ScatterElements and ScatterND.
#include "indices.hpp"
#include "node.hpp"
#include "scans.hpp"

namespace opweave::compat {
namespace {

/// The node as an update of whole rows: `indices` is a vector, and `updates` has a row for each.
struct RowUpdate : Rows {
  Value updates;
};

RowUpdate as_row_update(const Context& ctx) {
  const Value x = ctx.tensor("data");
  const Value indices = ctx.tensor("indices");
  const Rows rows =
      ctx.name() == "ScatterND"
          ? flat_rows(x, indices)
          : Rows{reshape(x, {x.numel()}), flat_element_indices(x, indices, ctx.axis("axis", x))};
  Shape shape = rows.table.shape();
  shape[0] = rows.indices.numel();
  return {{rows.table, reshape(rows.indices, {shape[0]})}, reshape(ctx.tensor("updates"), shape)};
}

Op reducer(const std::string& reduction) {
  if (reduction == "add") return Add;
  if (reduction == "mul") return Mul;
  return reduction == "max" ? Max : Min;
}

}  // namespace

OPWEAVE_TRANSLATION(scatter_without_extremes) {
  const std::string reduction = ctx.string("reduction");
  require(reduction != "max" && reduction != "min", "this opset cannot scatter a max or a min");
  Node node(ctx);
  if (ctx.opset() < 16) node.drop("reduction", "none");
  return node.emit_exact();
}

OPWEAVE_TRANSLATION(scatter_elements_as_scatter) {
  const Value x = ctx.tensor("data");
  const Axis axis = ctx.axis("axis", x);
  const Value indices = from_start(ctx.tensor("indices"), x.size(axis));
  return onnx::Scatter.exact()(x, indices, ctx.tensor("updates"), "axis"_a = axis);
}

// Each of the two nodes in terms of the other.
OPWEAVE_TRANSLATION(scatter_by_rows) {
  const RowUpdate rows = as_row_update(ctx);
  const Arg reduction = "reduction"_a = ctx.string("reduction");
  const Value table =
      ctx.name() == "ScatterElements"
          ? onnx::ScatterND(rows.table, column(rows.indices), rows.updates, reduction)
          : onnx::ScatterElements(
                rows.table,
                Expand(column(rows.indices, rows.table.rank() - 1), rows.updates.shape()),
                rows.updates, reduction);
  return reshape(table, ctx.tensor("data").shape());
}

// Sorts the updates by their row, and reduces each run. Only the last of a run holds its total, so
// the others are sent to a spare row.
OPWEAVE_TRANSLATION(scatter_by_sorting) {
  const Value x = ctx.tensor("data");
  if (ctx.tensor("updates").numel().is(0)) return x;
  const RowUpdate rows = as_row_update(ctx);
  const Op combine = reducer(ctx.string("reduction"));
  const Size count = rows.indices.size(0);
  const Size spare = rows.table.size(0);
  // Before opset 11 only floats are sorted; a float64 holds any row number.
  const Value sortable = rows.indices.to(ctx.opset() < 11 ? DType::float64 : DType::int64);
  const Value order = onnx::TopK(sortable, Shape{count}, "axis"_a = 0)[1].with_shape({count});
  const Value keys = gather(rows.indices, order, 0);
  const Value totals = scan_rows(gather(rows.updates, order, 0), combine, keys);
  const Value next = slice(pad(keys, 0, 0, 1, -1), 0, 1, count + 1);
  const Value targets = Where(Equal(keys, next), Value(spare).to(DType::int64), keys);
  const Value table = onnx::ScatterND(pad(rows.table, 0, 0, 1), column(targets),
                                      combine(gather(rows.table, keys, 0), totals));
  return reshape(slice(table, 0, 0, spare), x.shape());
}

}  // namespace opweave::compat
