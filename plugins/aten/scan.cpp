// Running results along an axis.
#include "iteration.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

/// An associative way to join the results of an earlier and a later stretch.
using Join = std::function<ValueList(const ValueList& earlier, const ValueList& later)>;

/// Each step doubles the stretch that every element has taken in.
ValueList running(ValueList state, Axis axis, const Join& join) {
  const int64_t rank = state[0].rank();
  if (rank == 0 || known_empty(state[0])) return state;
  const Size length = state[0].size(axis);
  const Value places = positions(length);
  state.push_back(Value(1).to(DType::int64));
  state = repeat(bit_length(length - 1), 16, state, [&](Value /*index*/, const ValueList& now) {
    const ValueList later(now.begin(), now.end() - 1);
    const Value source = places - now.back();
    const Value inside = source >= 0;
    ValueList earlier;
    for (const Value item : later) {
      earlier.push_back(onnx::Gather(item, aten::where(inside, source, 0), "axis"_a = axis));
    }
    ValueList next = join(earlier, later);
    for (size_t i = 0; i < next.size(); ++i) {
      next[i] = aten::where(along(inside, axis, rank), next[i], later[i]);
    }
    next.push_back(now.back() * 2);
    return next;
  });
  state.pop_back();
  return state;
}

Value complex_running_product(Value z, Axis axis) {
  const auto multiply = [](const ValueList& a, const ValueList& b) -> ValueList {
    const Value product = make_complex(a[0], a[1]) * make_complex(b[0], b[1]);
    return {product.real(), product.imag()};
  };
  const ValueList parts = running({z.real(), z.imag()}, axis, multiply);
  return make_complex(parts[0], parts[1]);
}

Result running_extreme(const Context& ctx, const Op& at_least_as_good) {
  const Value x = ctx.tensor("self");
  if (x.rank() == 0) return {x, Value(0).to(DType::int64)};
  const Axis axis = ctx.axis("dim", x);
  const Value places = aten::expand(along(positions(x.size(axis)), axis, x.rank()), x.shape());
  return running({x, places}, axis, [&](const ValueList& a, const ValueList& b) -> ValueList {
    Value later = at_least_as_good(b[0], a[0]);
    if (may_hold_nan(x)) later = later | aten::isnan(b[0]);
    return {aten::where(later, b[0], a[0]), aten::where(later, b[1], a[1])};
  });
}

}  // namespace

OPWEAVE_TRANSLATION(cumsum) {
  const Value x = ctx.tensor("self").to(ctx.dtype("dtype", accumulated(ctx.tensor("self"))));
  if (x.rank() == 0) return x;
  const Value axis = Value(ctx.axis("dim", x)).to(DType::int64);
  if (is_complex(x))
    return make_complex(onnx::CumSum(x.real(), axis), onnx::CumSum(x.imag(), axis));
  return onnx::CumSum(widen(x), axis).to(x.dtype());
}

OPWEAVE_TRANSLATION(cumprod) {
  const Value x = ctx.tensor("self").to(ctx.dtype("dtype", accumulated(ctx.tensor("self"))));
  if (x.rank() == 0) return x;
  const Axis axis = ctx.axis("dim", x);
  if (is_complex(x)) return complex_running_product(x, axis);
  return onnx::CumProd(widen(x), Value(axis).to(DType::int64)).to(x.dtype());
}

OPWEAVE_TRANSLATION(cummax) { return running_extreme(ctx, aten::ge); }
OPWEAVE_TRANSLATION(cummin) { return running_extreme(ctx, aten::le); }

OPWEAVE_TRANSLATION(logcumsumexp) {
  const Value x = ctx.tensor("self");
  return running({x}, ctx.axis("dim", x), [](const ValueList& a, const ValueList& b) {
    return ValueList{aten::logaddexp(a[0], b[0])};
  })[0];
}

OPWEAVE_TRANSLATION(vander) {
  const Value x = aten::atleast_1d(ctx.tensor("x")).to(accumulated(ctx.tensor("x")));
  const Size count = ctx.has("N") ? ctx.size("N") : x.size(-1);
  const Value powers =
      aten::cumprod(aten::where(positions(count) == 0, 1, aten::unsqueeze(x, -1)), -1);
  return ctx.has("increasing") && !ctx.boolean("increasing") ? aten::flip(powers, {-1}) : powers;
}
