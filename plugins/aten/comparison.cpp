// Tests of elements, and choices between them.
#include "numeric.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

bool is_plain_bound(Value bound) {
  if (bound.is_none() || bound.kind() == Kind::integer) return true;
  return bound.is_number() && bound.is_constant() && !std::isnan(bound.to_double());
}

}  // namespace

OPWEAVE_TRANSLATION(where) {
  const Value yes = ctx.argument("self");
  const Value no = ctx.argument("other");
  const DType dtype = result_type({yes, no});
  const Value condition = ctx.argument("condition").to(DType::boolean);
  const Value a = yes.to(dtype);
  const Value b = no.to(dtype);
  const Value real = onnx::Where(condition, a.real(), b.real());
  return is_complex(dtype) ? make_complex(real, onnx::Where(condition, a.imag(), b.imag())) : real;
}

OPWEAVE_TRANSLATION(clamp) {
  const Value low = ctx.optional("min");
  const Value high = ctx.optional("max");
  const DType dtype = result_type({ctx.tensor("self"), low, high});
  Value x = ctx.tensor("self").to(dtype);
  if (dtype != DType::boolean && is_plain_bound(low) && is_plain_bound(high)) {
    // Clip's own default bounds are finite, and would cut infinity off.
    const auto bound = [&](Value given, double open) {
      return given.is_none() && !may_hold_nan(x) ? none : given.value_or(open).to(dtype);
    };
    return onnx::Clip(x, bound(low, -infinity), bound(high, infinity));
  }
  if (!low.is_none()) x = aten::maximum(x, low.to(dtype));
  return high.is_none() ? x : aten::minimum(x, high.to(dtype));
}

OPWEAVE_TRANSLATION(isclose) {
  const Value a = ctx.tensor("self");
  const Value b = ctx.tensor("other");
  Value close = a == b;
  if (ctx.boolean("equal_nan")) close = close | (aten::isnan(a) & aten::isnan(b));
  if (ctx.scalar("rtol").is(0) && ctx.scalar("atol").is(0)) return close;
  const DType dtype = floating(b.dtype());
  const Value reference = b.to(widened(dtype));
  const Value error = aten::abs(rounded_to(dtype, a.to(widened(dtype)) - reference));
  const Value relative = aten::abs(rounded_to(dtype, reference * ctx.scalar("rtol")));
  const Value allowed = rounded_to(dtype, relative + ctx.scalar("atol"));
  return close | ((error < infinity) & (error <= allowed));
}

OPWEAVE_TRANSLATION(allclose) { return aten::all(aten::isclose.apply(ctx.arguments())).item(); }

OPWEAVE_TRANSLATION(equal) {
  const Value a = ctx.tensor("self");
  const Value b = ctx.tensor("other");
  if (a.rank() != b.rank()) return false;
  for (Axis axis = 0; axis < a.rank(); ++axis) {
    if (known_equal(a.size(axis), b.size(axis))) continue;
    require(a.size(axis).is_static() && b.size(axis).is_static(),
            "whether the shapes are equal must not depend on run-time sizes");
    return false;
  }
  return aten::all(a == b).item();
}

OPWEAVE_TRANSLATION(is_nonzero) { return ctx.tensor("self").to(DType::boolean).item(); }

OPWEAVE_TRANSLATION(all_false) { return filled(ctx.tensor("self").shape(), false, DType::boolean); }

OPWEAVE_TRANSLATION(all_true) { return filled(ctx.tensor("self").shape(), true, DType::boolean); }

OPWEAVE_TRANSLATION(nan_to_num) {
  const Value x = ctx.tensor("self");
  if (!is_real_floating(x)) return x;
  const double largest = limits(x.dtype()).largest;
  Value finite = aten::clamp(x, -largest, largest);
  if (ctx.has("posinf")) finite = aten::where(x == infinity, ctx.scalar("posinf"), finite);
  if (ctx.has("neginf")) finite = aten::where(x == -infinity, ctx.scalar("neginf"), finite);
  return aten::where(aten::isnan(x), ctx.optional("nan").value_or(0), finite);
}
