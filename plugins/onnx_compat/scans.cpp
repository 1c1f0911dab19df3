#include "scans.hpp"

namespace opweave::compat {
namespace {

/// Combines each row with the one `distance` before it.
Value scan_step(Value rows, Op combine, Value keys, Value distance) {
  const Value earlier = Sub(positions(rows.size(0)), distance);
  Value joins = Greater(earlier, -1);
  const Value source = Mul(earlier, joins.to(DType::int64));
  if (!keys.is_none()) joins = And(joins, Equal(keys, gather(keys, source, 0)));
  return Where(column(joins, rows.rank() - 1), combine(gather(rows, source, 0), rows), rows);
}

/// One row after the other, because a product of later rows alone may overflow.
Value running_product(Value rows) {
  const Shape shape = rows.shape();
  const Value count = Value(shape[0]).to(DType::int64);
  const Value ones = filled(Shape(shape.begin() + 1, shape.end()), 1, rows.dtype());
  Subgraph body;
  const Value step = body.scalar_input(DType::int64);
  const Value going = body.scalar_input(DType::boolean);
  const Value before = body.input_like(ones);
  const Value after = Mul(before, gather(rows, step, 0));
  const Value graph = body.finish({going, after, after});
  const Value stacked =
      onnx::Loop.outputs(2)(count, Value(true).to(DType::boolean), ones, "body"_a = graph)[1];
  if (shape[0].lowest() > 0) return stacked.with_type_of(rows);
  return reshape(stacked, shape);  // after no trips, the runtime has to guess the other sizes
}

Value flip_rows(Value rows) { return onnx::Slice(rows, {-1}, {INT64_MIN}, {0}, {-1}); }

}  // namespace

Value scan_rows(Value rows, Op combine, Value keys) {
  if (const auto count = rows.static_size(0)) {
    for (int64_t distance = 1; distance < *count; distance *= 2) {
      rows = scan_step(rows, combine, keys, distance);
    }
    return rows;
  }
  const Value count = Value(rows.size(0)).to(DType::int64);
  const Value one = Value(1).to(DType::int64);
  const Value starts = Less(one, count);
  Subgraph body;
  body.scalar_input(DType::int64);
  body.scalar_input(DType::boolean);
  const Value distance = body.scalar_input(DType::int64);
  const Value stepped = scan_step(body.input_like(rows), combine, keys, distance);
  const Value doubled = Add(distance, distance);
  const Value graph = body.finish({Less(doubled, count), doubled, stepped});
  return onnx::Loop.outputs(2)(count, starts, one, rows, "body"_a = graph)[1].with_type_of(rows);
}

OPWEAVE_TRANSLATION(running_total) {
  const Value x = ctx.tensor("x");
  if (x.numel().is(0)) return x;
  const Axis axis = axes_in(ctx.tensor("axis"), x.rank())[0];
  const bool multiplies = ctx.name() == "CumProd";
  Value rows = move_axis(x, axis, 0).to(accumulator(x.dtype()));
  if (ctx.boolean("reverse")) rows = flip_rows(rows);
  if (ctx.boolean("exclusive")) {
    rows = slice(pad(rows, 0, 1, 0, multiplies ? 1 : 0), 0, 0, rows.size(0));
  }
  if (multiplies && is_floating(x.dtype())) {
    rows = running_product(rows);
  } else {
    rows = scan_rows(rows, multiplies ? Mul : Add);
  }
  if (ctx.boolean("reverse")) rows = flip_rows(rows);
  return move_axis(rows.to(x.dtype()), 0, axis);
}

}  // namespace opweave::compat
