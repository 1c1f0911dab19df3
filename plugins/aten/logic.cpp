// Logic on truth values and on bits.
#include "iteration.hpp"
#include "reduction.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

Value truth(const Context& ctx, const char* name) { return ctx.argument(name).to(DType::boolean); }

/// The entry of a table of 64 for each shift; shifts out of that range get the last.
Value for_shift(const Ints& table, Value shift) {
  return onnx::Gather(table, aten::where((shift < 0) | (shift > 63), -1, shift));
}

}  // namespace

OPWEAVE_TRANSLATION(logical_not) { return onnx::Not(truth(ctx, "self")); }
OPWEAVE_TRANSLATION(logical_and) { return onnx::And(truth(ctx, "self"), truth(ctx, "other")); }
OPWEAVE_TRANSLATION(logical_or) { return onnx::Or(truth(ctx, "self"), truth(ctx, "other")); }
OPWEAVE_TRANSLATION(logical_xor) { return onnx::Xor(truth(ctx, "self"), truth(ctx, "other")); }

OPWEAVE_TRANSLATION(bitwise_and) {
  const Value a = ctx.tensor("self");
  return (is_bool(a) ? onnx::And : onnx::BitwiseAnd)(a, ctx.tensor("other"));
}

OPWEAVE_TRANSLATION(bitwise_or) {
  const Value a = ctx.tensor("self");
  return (is_bool(a) ? onnx::Or : onnx::BitwiseOr)(a, ctx.tensor("other"));
}

OPWEAVE_TRANSLATION(bitwise_xor) {
  const Value a = ctx.tensor("self");
  return (is_bool(a) ? onnx::Xor : onnx::BitwiseXor)(a, ctx.tensor("other"));
}

OPWEAVE_TRANSLATION(hash_tensor) {
  const Value x = ctx.tensor("self");
  const Reduction reduction(ctx, x);
  const Value bits =
      is_real_floating(x) ? aten::view(x.to(DType::float64), DType::int64) : x.to(DType::int64);
  const Value start = filled(reduction.result_shape(), 0, DType::int64);
  // ONNX has no reduction by xor. Each bit of one is the parity of a count.
  const Step prepend_bit = [&](Value /*index*/, const ValueList& state) {
    const Value count = reduction.sum((state[0] < 0).to(DType::int64));
    return ValueList{state[0] + state[0], state[1] + state[1] + count % 2};
  };
  return loop(64, {bits, start}, prepend_bit)[1].to(DType::uint64);
}

// BitShift takes no signed integers, and leaves shifts past the width undefined.

OPWEAVE_TRANSLATION(shift_left) {
  const Value x = ctx.tensor("self");
  Ints factors = powers_of_two();
  factors.insert(factors.end(), {INT64_MIN, 0});
  return x * for_shift(factors, ctx.tensor("other").to(DType::int64)).to(x.dtype());
}

OPWEAVE_TRANSLATION(shift_right) {
  const DType dtype = ctx.tensor("self").dtype();
  require(dtype != DType::uint64, "uint64 cannot be shifted right");
  const Value x = ctx.tensor("self").to(DType::int64);
  const Value shift = ctx.tensor("other").to(DType::int64);
  // 2^63 is no int64, so the longest shift takes two divisions.
  Ints first = powers_of_two();
  first.push_back(first.back());
  const Value shifted = aten::floor_divide(x, for_shift(first, shift));
  const Value longest = (shift < 0) | (shift > 62);
  const Value known = shift.rank() == 0 ? longest.contents() : none;
  if (bit_width(dtype) < 64 || (!known.is_none() && known[0].is(0))) return shifted.to(dtype);
  return aten::floor_divide(shifted, aten::where(longest, 2, 1));
}
