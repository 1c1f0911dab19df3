// Casts, and copies of one tensor over another.
#include "layout.hpp"

using namespace opweave;
using namespace opweave::layout;

namespace {

DType signed_of_width(int bits) {
  if (bits <= 16) return bits == 8 ? DType::int8 : DType::int16;
  return bits == 32 ? DType::int32 : DType::int64;
}

// The same bits as another dtype of the same width.
Value reinterpret(Value x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (!is_floating(x.dtype()) && !is_floating(dtype)) return x.to(dtype);
  return onnx::BitCast(x, "to"_a = static_cast<int64_t>(dtype)).with_type(dtype, x.shape());
}

// The weight of each part of a little-endian integer.
Value place_values(int part_bits, int parts) {
  Ints weights;
  for (int i = 0; i < parts; ++i) weights.push_back(int64_t{1} << (part_bits * i));
  return Value(weights).to(DType::int64);
}

Value view_as_real_dtype(Value x, DType dtype) {
  const int from = bit_width(x.dtype());
  const int to = bit_width(dtype);
  require(from >= 8 && to >= 8, "dtypes under 8 bits cannot be reinterpreted");
  if (from == to) return reinterpret(x, dtype);
  const Axis last = x.axis(-1);
  Value bits = reinterpret(x, signed_of_width(from)).to(DType::int64);
  if (from > to) {
    bits = aten::floor_divide(pad_rank(bits, 0, 1), place_values(to, from / to));
    bits = aten::flatten(bits, last);
  } else {
    const int parts = to / from;
    bits = aten::unflatten(bits % (int64_t{1} << from), last, {-1, parts});
    // A sum in ONNX Runtime passes through float64, which would lose the low bits.
    const ValueList terms = aten::unbind(bits * place_values(from, parts), -1).items();
    bits = terms[0];
    for (int i = 1; i < parts; ++i) bits = bits + terms[i];
  }
  return reinterpret(bits.to(signed_of_width(to)), dtype);
}

}  // namespace

OPWEAVE_TRANSLATION(to) {
  const Value x = ctx.tensor("self");
  require(!ctx.has("layout") || ctx.string("layout") == "strided", "ONNX has only dense tensors");
  return x.to(ctx.has("other") ? ctx.tensor("other").dtype() : ctx.dtype("dtype", x.dtype()));
}

OPWEAVE_TRANSLATION(copy) {
  const Value x = ctx.tensor("self");
  return aten::expand(ctx.argument(size_t{1}).to(x.dtype()), x.shape());
}

OPWEAVE_TRANSLATION(view_dtype) {
  Value x = ctx.tensor("self");
  const DType dtype = ctx.argument("dtype").dtype();
  if (x.dtype() == dtype) return x;
  const Shape shape = x.shape();
  const bool same_width = bit_width(x.dtype()) == bit_width(dtype);
  if (same_width && (is_complex(dtype) || is_complex(x.dtype()))) x = aten::atleast_1d(x);
  if (is_complex(x.dtype())) x = aten::flatten(aten::stack({x.real(), x.imag()}, -1), -2);
  x = view_as_real_dtype(x, real_dtype(dtype));
  if (is_complex(dtype)) {
    const ValueList parts = aten::unbind(aten::unflatten(x, -1, {-1, 2}), -1).items();
    x = make_complex(parts[0], parts[1]);
  }
  return same_width ? aten::reshape(x, shape) : x;
}
