// Rewrites of Range, and of the nodes that compare positions.
#include "node.hpp"

namespace opweave::compat {
namespace {

Value count_without_range(Size count) {
  if (count.is_static()) {
    return make_constant(DType::int64, {count.lowest()}, iota(0, count.lowest()).data());
  }
  const auto by_nonzero = [&] {
    return squeeze(onnx::NonZero(filled({count}, true, DType::boolean)), {0});
  };
  if (const auto found = attempt(by_nonzero)) return found->with_shape({count});
  const Value trips = Value(count).to(DType::int64);
  Subgraph body;
  const Value step = body.scalar_input(DType::int64);
  const Value going = body.scalar_input(DType::boolean);
  // The first Loop must carry a value.
  const Value graph = body.finish({going, body.scalar_input(DType::int64), step});
  return onnx::Loop.outputs(2)(trips, Value(true).to(DType::boolean), trips, "body"_a = graph)[1]
      .with_type(DType::int64, Shape{count});
}

Size range_length(Value start, Value limit, Value delta) {
  if (is_integer(start.dtype())) {
    return max(ceil_divide(sizes_in(limit)[0] - sizes_in(start)[0], sizes_in(delta)[0]), 0);
  }
  const Value steps = onnx::Ceil(Div(Sub(limit, start), delta));
  return max(sizes_in(steps.to(DType::int64))[0], 0);
}

/// Column number minus row number, for each element of the last two axes.
Value diagonal_numbers(Value x) {
  return Sub(positions(x.size(-1)), column(positions(x.size(-2))));
}

}  // namespace

OPWEAVE_TRANSLATION(range_by_counting) {
  const Value start = ctx.tensor("start");
  const Value delta = ctx.tensor("delta");
  Value result = count_without_range(range_length(start, ctx.tensor("limit"), delta));
  result = result.to(start.dtype());
  if (!known_number(delta).is(1)) result = Mul(result, delta);
  return known_number(start).is(0) ? result : Add(result, start);
}

OPWEAVE_TRANSLATION(trilu_as_mask) {
  const Value x = ctx.tensor("input");
  const Value k = ctx.optional("k").value_or(0);
  const Value outside = (ctx.boolean("upper") ? Less : Greater)(diagonal_numbers(x), k);
  return Where(outside, Value(0).to(x.dtype()), x);
}

OPWEAVE_TRANSLATION(eye_like_as_mask) {
  const Value x = ctx.tensor("input");
  const DType dtype = ctx.has("dtype") ? static_cast<DType>(ctx.integer("dtype")) : x.dtype();
  return Equal(diagonal_numbers(x), ctx.integer("k")).to(dtype);
}

OPWEAVE_TRANSLATION(one_hot_as_mask) {
  const Value indices = ctx.tensor("indices");
  const Value values = ctx.tensor("values");
  const Size depth = sizes_in(ctx.tensor("depth").to(DType::int64))[0];
  const Axis axis = ctx.integer("axis") + (ctx.integer("axis") < 0 ? indices.rank() + 1 : 0);
  const Value hot = Equal(unsqueeze(from_start(indices, depth), {axis}),
                          column(positions(depth), indices.rank() - axis));
  return Where(hot, slice(values, 0, 1, 2), slice(values, 0, 0, 1));
}

}  // namespace opweave::compat
