// Views that cut a tensor into several.
#include <numeric>

#include "layout.hpp"

using namespace opweave;
using namespace opweave::layout;

namespace {

ValueList split(Value x, Axis axis, const Shape& sizes) {
  if (sizes.size() < 2) return ValueList(sizes.size(), x);
  return onnx::Split.outputs(sizes.size())(x, sizes, "axis"_a = axis).items();
}

// How many pieces there are. Where that follows from a dynamic size, the program has fixed it by
// unpacking them; only TorchScript can leave it open.
std::optional<int64_t> piece_count(const Context& ctx, Size count) {
  if (count.is_static() || ctx.result_count() == 0) return count.static_value();
  return static_cast<int64_t>(ctx.result_count());
}

// Pieces of `size`, of which the last may be smaller.
Value split_evenly(const Context& ctx, Value x, Axis axis, Size size, Size count) {
  const std::optional<int64_t> pieces = piece_count(ctx, count);
  if (!pieces) return onnx::SplitToSequence(x, Value(size).to(DType::int64), "axis"_a = axis);
  Shape sizes(*pieces - 1, size);
  sizes.push_back(x.size(axis) - size * (*pieces - 1));
  return split(x, axis, sizes);
}

ValueList split_into_sections(Value x, Axis axis, int64_t sections) {
  require(sections > 0, "the number of sections must be positive");
  Shape sizes;
  for (int64_t i = 0; i < sections; ++i) sizes.push_back(ceil_divide(x.size(axis) - i, sections));
  return split(x, axis, sizes);
}

// Indices may be negative, out of range or out of order, so the pieces may overlap.
ValueList split_at(Value x, Axis axis, const Shape& indices) {
  ValueList pieces;
  Size begin = 0;
  for (const Size end : joined(indices, {open_end})) {
    pieces.push_back(slice(x, axis, begin, end));
    begin = end;
  }
  return pieces;
}

}  // namespace

OPWEAVE_TRANSLATION(split) {
  const Value x = ctx.tensor("self");
  const Axis axis = ctx.axis("dim", x);
  const Size size = ctx.size("split_size");
  const Size count = size.is(0) ? Size(1) : max(ceil_divide(x.size(axis), size), 1);
  return split_evenly(ctx, x, axis, size, count);
}

OPWEAVE_TRANSLATION(split_with_sizes) {
  const Value x = ctx.tensor("self");
  return split(x, ctx.axis("dim", x), ctx.argument(size_t{1}).to_sizes());
}

OPWEAVE_TRANSLATION(chunk) {
  const Value x = ctx.tensor("self");
  const Axis axis = ctx.axis("dim", x);
  const Size chunks = ctx.size("chunks");
  const Size total = x.size(axis);
  const Size size = ceil_divide(total, chunks);
  const Size count = known_equal(size * chunks, total) ? chunks : ceil_divide(total, size);
  return split_evenly(ctx, x, axis, size, count);
}

OPWEAVE_TRANSLATION(tensor_split) {
  const Value x = ctx.tensor("self");
  const Axis axis = ctx.axis("dim", x);
  const Value where = ctx.argument(size_t{1});
  if (where.is_list()) return split_at(x, axis, where.to_sizes());
  if (where.rank() == 0) {
    const auto sections = piece_count(ctx, (where.is_tensor() ? where.item() : where).to_size());
    if (!sections) return ctx.decline("the number of sections must be static");
    return split_into_sections(x, axis, *sections);
  }
  Shape indices;
  for (int64_t i = 0; i < where.size(0).require_static("the number of indices"); ++i) {
    indices.push_back(aten::select(where, 0, i).item().to_size());
  }
  return split_at(x, axis, indices);
}

OPWEAVE_TRANSLATION(unbind) {
  const Value x = ctx.tensor("self");
  const Axis axis = ctx.axis("dim", x);
  const std::optional<int64_t> count = piece_count(ctx, x.size(axis));
  if (!count) return onnx::SplitToSequence(x, "axis"_a = axis, "keepdims"_a = 0);
  ValueList slices;
  for (int64_t i = 0; i < *count; ++i) slices.push_back(aten::select(x, axis, i));
  return slices;
}

OPWEAVE_TRANSLATION(sum_before) {
  const Shape sizes = ctx.argument("sizes").to_sizes();
  return std::accumulate(sizes.begin(), sizes.begin() + ctx.integer("position"), Size(0));
}
