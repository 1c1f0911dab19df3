// Padding in every mode. A negative amount crops.
#include <cmath>

#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

namespace {

/// PyTorch lists (before, after) from the last axis on; ONNX lists all befores, then all afters.
Shape onnx_order(const Shape& amounts, int64_t rank) {
  Shape pads(2 * rank, 0);
  for (int64_t i = 0; i < std::ssize(amounts) / 2; ++i) {
    pads[rank - 1 - i] = amounts[2 * i];
    pads[2 * rank - 1 - i] = amounts[2 * i + 1];
  }
  return pads;
}

/// Applies the negative amounts.
Value crop(Value x, const Shape& pads) {
  for (Axis axis = 0, rank = x.rank(); axis < rank; ++axis) {
    const Size before = min(pads[axis], 0);
    const Size after = min(pads[rank + axis], 0);
    if (before.is(0) && after.is(0)) continue;
    x = aten::narrow(x, axis, -before, x.size(axis) + before + after);
  }
  return x;
}

/// Applies the positive amounts.
Value extend(Value x, Shape pads, const char* mode, Value fill = none) {
  bool needed = false;
  for (Size& amount : pads) {
    amount = max(amount, 0);
    needed = needed || !amount.is(0);
  }
  return needed ? onnx::Pad(x, pads, fill, "mode"_a = mode) : x;
}

/// Reflection and replication may read what the other side crops.
Value extend_then_crop(Value x, const Shape& amounts, const char* mode) {
  const Shape pads = onnx_order(amounts, x.rank());
  return crop(extend(x, pads, mode), pads);
}

}  // namespace

OPWEAVE_TRANSLATION(constant_pad) {
  const Value x = ctx.tensor("self");
  const Shape pads = onnx_order(ctx.sizes("pad"), x.rank());
  const Value value = ctx.scalar("value");
  const Value fill = value.is(0) && !std::signbit(value.to_double()) ? none : value.to(x.dtype());
  // Pad crops by itself, which saves finding out at run time which amounts are negative.
  for (const Size amount : pads) {
    if (!amount.is_static()) return onnx::Pad(x, pads, fill);
  }
  return extend(crop(x, pads), pads, "constant", fill);
}

OPWEAVE_TRANSLATION(reflection_pad) {
  return extend_then_crop(ctx.tensor("self"), ctx.argument(1).to_sizes(), "reflect");
}

OPWEAVE_TRANSLATION(replication_pad) {
  return extend_then_crop(ctx.tensor("self"), ctx.argument(1).to_sizes(), "edge");
}

// Pad's mode for this is missing in OpenVINO, and fails on an empty batch in ONNX Runtime. PyTorch
// wraps around at most once, so slices do.
OPWEAVE_TRANSLATION(circular_pad) {
  const Shape pads = onnx_order(ctx.sizes("pad"), ctx.tensor("self").rank());
  Value x = crop(ctx.tensor("self"), pads);
  for (Axis axis = 0, rank = x.rank(); axis < rank; ++axis) {
    const Size before = max(pads[axis], 0);
    const Size after = max(pads[rank + axis], 0);
    ValueList parts{x};
    if (!before.is(0))
      parts.insert(parts.begin(), aten::narrow(x, axis, x.size(axis) - before, before));
    if (!after.is(0)) parts.push_back(aten::narrow(x, axis, 0, after));
    x = aten::cat(parts, axis);
  }
  return x;
}

OPWEAVE_TRANSLATION(pad_sequence) {
  ValueList sequences = ctx.list("sequences");
  Size longest = 0;
  for (const Value sequence : sequences) longest = max(longest, sequence.size(0));
  const bool left = ctx.string("padding_side") == "left";
  for (Value& sequence : sequences) {
    Shape amounts(2 * sequence.rank(), 0);
    amounts[amounts.size() - (left ? 2 : 1)] = longest - sequence.size(0);
    sequence = aten::constant_pad_nd(sequence, amounts, ctx.scalar("padding_value"));
  }
  return aten::stack(sequences, ctx.boolean("batch_first") ? 0 : 1);
}
