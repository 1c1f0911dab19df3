// Looking values up in sequences.
#include "iteration.hpp"
#include "ordering.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// Up to this many candidates, comparing with each is cheaper than sorting them.
constexpr int64_t few_candidates = 64;

/// Looks `places` up in one vector, or row by row.
Value look_up(Value rows, Value places) {
  if (rows.rank() == 1) return onnx::Gather(rows, places);
  return onnx::GatherElements(rows, places, "axis"_a = rows.rank() - 1);
}

/// Probes the same places as PyTorch does, so NaN and unsorted sequences give its results too.
Value bisect(Value sequence, Value values, bool right) {
  const Size length = sequence.size(-1);
  const Value start = filled(values.shape(), 0, DType::int64);
  if (known_empty(values)) return start;
  // A finished search may probe one past the end.
  const Value padded = aten::constant_pad_nd(sequence, {0, 1});
  return repeat(
      bit_length(length), 12, {start, start + length},
      [&](Value /*index*/, const ValueList& range) -> ValueList {
        const Value middle = onnx::Div(range[0] + range[1], 2);
        const Value probe = look_up(padded, middle);
        const Value before = (right ? probe > values : probe >= values) | (range[0] == range[1]);
        return {aten::where(before, range[0], middle + 1), aten::where(before, middle, range[1])};
      })[0];
}

}  // namespace

OPWEAVE_TRANSLATION(searchsorted) {
  Value sequence = ctx.optional("sorted_sequence").value_or(ctx.optional("boundaries"));
  if (ctx.has("sorter")) sequence = aten::gather(sequence, -1, ctx.tensor("sorter"));
  const DType dtype = result_type({sequence, ctx.argument("self")});
  const bool right = ctx.boolean("right") || (ctx.has("side") && ctx.string("side") == "right");
  const Value places = bisect(sequence.to(dtype), ctx.argument("self").to(dtype), right);
  return ctx.boolean("out_int32") ? places.to(DType::int32) : places;
}

OPWEAVE_TRANSLATION(isin) {
  const DType dtype = result_type({ctx.argument(0), ctx.argument(1)});
  const Value x = ctx.argument(0).to(dtype);
  const Value candidates = aten::flatten(ctx.argument(1).to(dtype));
  const Size count = candidates.size(0);
  Value found;
  if (count.highest() <= few_candidates) {
    found = aten::any(aten::unsqueeze(x, -1) == candidates, -1);
  } else {
    const Value ordered = sorted(candidates, 0).values;
    const Value places = bisect(order_key(ordered), order_key(x), false);
    found = (places < count) & (look_up(aten::constant_pad_nd(ordered, {0, 1}), places) == x);
  }
  return ctx.boolean("invert") ? ~found : found;
}
