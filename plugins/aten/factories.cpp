// Ops that make a tensor from numbers.
#include "layout.hpp"

using namespace opweave;
using namespace opweave::layout;

namespace {

constexpr Op ceil_number("operator::ceil");
constexpr Op truncate_number("operator::trunc");

// The dtype that was asked for, else that of `self`, else `otherwise`.
DType dtype_of(const Context& ctx, DType otherwise = DType::float32) {
  require(!ctx.has("layout") || ctx.string("layout") == "strided", "ONNX has only dense tensors");
  return ctx.dtype("dtype", ctx.has("self") ? ctx.tensor("self").dtype() : otherwise);
}

Value filled(const Context& ctx, Value value, DType dtype) {
  return aten::expand(value.to(dtype),
                      ctx.has("size") ? ctx.sizes("size") : ctx.tensor("self").shape());
}

bool is_whole(Value number) { return number.kind() != Kind::floating; }

Size to_whole(Value number) {
  if (number.kind() == Kind::boolean) return number.to(DType::int64).item().to_size();
  return (is_whole(number) ? number : truncate_number(number)).to_size();
}

// start + step * i. PyTorch computes it in int64 or float64 whatever the dtype.
Value progression(Size count, Value start, Value step, DType dtype) {
  if (is_floating(dtype) && !(is_whole(start) && is_whole(step))) {
    return (positions(count).to(DType::float64) * step + start).to(dtype);
  }
  const Size stride = to_whole(step);
  if (stride.is(0)) return expand(Value(to_whole(start)).to(dtype), {count});
  return positions(count, to_whole(start), stride).to(dtype);
}

// Evenly spaced values, counted from the nearer end so that both ends are exact.
Value evenly_spaced(Value start, Value end, Size steps) {
  const Value step = (end - start) / max(steps - 1, 1);
  const DType dtype = real_dtype(step.dtype());
  const Size front = max(steps / 2, min(steps, 1));
  const Size back = steps - front;
  return aten::cat({start + step * positions(front).to(dtype),
                    end - step * positions(back, back - 1, -1).to(dtype)});
}

DType dtype_of_spacing(const Context& ctx) {
  const DType ends = result_type({ctx.argument("start"), ctx.argument("end")});
  return dtype_of(ctx, is_complex(ends) ? DType::complex64 : DType::float32);
}

// PyTorch rounds the ends to the result's dtype before it computes in a wider one.
Value spacing(const Context& ctx, DType dtype, DType wide) {
  return evenly_spaced(ctx.argument("start").to(dtype).to(wide),
                       ctx.argument("end").to(dtype).to(wide), ctx.size("steps"));
}

}  // namespace

OPWEAVE_TRANSLATION(zeros) { return filled(ctx, 0, dtype_of(ctx)); }

OPWEAVE_TRANSLATION(ones) { return filled(ctx, 1, dtype_of(ctx)); }

OPWEAVE_TRANSLATION(full) {
  const Value value = ctx.argument("fill_value");
  return filled(ctx, value, dtype_of(ctx, result_type({value})));
}

OPWEAVE_TRANSLATION(scalar_tensor) { return ctx.scalar("s").to(dtype_of(ctx)); }

OPWEAVE_TRANSLATION(arange) {
  const Value start = ctx.optional("start").value_or(0);
  const Value end = ctx.scalar("end");
  const Value step = ctx.optional("step").value_or(1);
  const bool whole = is_whole(start) && is_whole(end) && is_whole(step);
  const DType dtype = dtype_of(ctx, whole ? DType::int64 : DType::float32);
  if (whole || dtype == DType::int64) {
    const auto bound = [](Value number) { return Value(to_whole(number)).to(DType::int64); };
    return onnx::Range(bound(start), bound(end), bound(step)).to(dtype);
  }
  return progression(max(ceil_number((end - start) / step).to_size(), 0), start, step, dtype);
}

OPWEAVE_TRANSLATION(range) {
  const DType dtype = dtype_of(ctx);
  const auto number = [&](Value given) { return is_floating(dtype) ? given : to_whole(given); };
  const Value start = number(ctx.scalar("start"));
  const Value step = number(ctx.optional("step").value_or(1));
  const Size count = to_whole((number(ctx.scalar("end")) - start) / step + 1);
  return progression(count, start, step, dtype);
}

OPWEAVE_TRANSLATION(linspace) {
  const DType dtype = dtype_of_spacing(ctx);
  const DType wide = is_half(dtype) ? DType::float32 : is_integer(dtype) ? DType::float64 : dtype;
  return spacing(ctx, dtype, wide).to(dtype);
}

OPWEAVE_TRANSLATION(logspace) {
  const DType dtype = dtype_of_spacing(ctx);
  const DType wide = is_complex(dtype) ? DType::complex128 : DType::float64;
  return aten::pow(ctx.scalar("base"), spacing(ctx, dtype, wide)).to(dtype);
}

OPWEAVE_TRANSLATION(eye) {
  const Size rows = ctx.size("n");
  const Size columns = ctx.has("m") ? ctx.size("m") : rows;
  return (pad_rank(positions(rows), 0, 1) == positions(columns)).to(dtype_of(ctx));
}

OPWEAVE_TRANSLATION(triangle_indices) {
  const bool upper = ctx.name() == "triu_indices";
  const Size rows = ctx.size("row");
  const Size columns = ctx.size("col");
  const Value edge = pad_rank(positions(rows, ctx.size("offset")), 0, 1);
  const Value inside = upper ? positions(columns) >= edge : positions(columns) <= edge;
  // The elements on or below diagonal k form a triangle, less what overhangs the matrix.
  const auto triangle = [](Size side) { return max(side, 0) * (max(side, 0) + 1) / 2; };
  const Size k = min(max(ctx.size("offset") - (upper ? 1 : 0), -rows), columns);
  const Size lower =
      triangle(rows + k) - triangle(k) - triangle(rows + k - columns) + triangle(k - columns);
  const Size count = upper ? rows * columns - lower : lower;
  return onnx::NonZero(inside).with_shape({2, count}).to(dtype_of(ctx, DType::int64));
}

OPWEAVE_TRANSLATION(one_hot) {
  const Value x = ctx.tensor("self");
  const Size given = ctx.size("num_classes");
  const Size classes = given.is(-1) ? max(aten::max(x).item().to_size() + 1, 0) : given;
  return (pad_rank(x, 0, 1) == positions(classes)).to(DType::int64);
}
