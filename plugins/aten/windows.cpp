// The windows of signal processing.
#include <numbers>

#include "layout.hpp"

using namespace opweave;

namespace {

// `shape` maps positions from -1 to 1, where 0 is the window's peak, to its values.
template <class Function>
Value window(const Context& ctx, const Function& shape) {
  const Size length = ctx.size("window_length");
  const DType dtype = ctx.dtype("dtype", DType::float32);
  const bool periodic = !ctx.has("periodic") || ctx.boolean("periodic");
  // A window of one sample is its peak, periodic or not.
  const Size span = (periodic ? length : length - 1) * min(length - 1, 1);
  const Value offsets = layout::positions(length, -span, 2);
  return shape(offsets.to(is_half(dtype) ? DType::float32 : dtype) / max(span, 1)).to(dtype);
}

Value harmonic(Value position, int order) {
  return aten::cos(position * (order * std::numbers::pi));
}

}  // namespace

OPWEAVE_TRANSLATION(hann_window) {
  return window(ctx, [](Value position) { return harmonic(position, 1) * 0.5 + 0.5; });
}

OPWEAVE_TRANSLATION(hamming_window) {
  const bool lone = ctx.size("window_length").is(1);
  const Value alpha = lone ? 0.54 : ctx.optional("alpha").value_or(0.54);
  const Value beta = lone ? 0.46 : ctx.optional("beta").value_or(0.46);
  return window(ctx, [&](Value position) { return harmonic(position, 1) * beta + alpha; });
}

OPWEAVE_TRANSLATION(blackman_window) {
  return window(ctx, [](Value position) {
    return harmonic(position, 1) * 0.5 + harmonic(position, 2) * 0.08 + 0.42;
  });
}

OPWEAVE_TRANSLATION(bartlett_window) {
  return window(ctx, [](Value position) { return 1 - aten::abs(position); });
}

OPWEAVE_TRANSLATION(kaiser_window) {
  return window(ctx, [&](Value position) {
    const Value beta = ctx.optional("beta").value_or(12.0).to(position.dtype());
    return aten::i0(aten::sqrt(1 - position * position) * beta) / aten::i0(beta);
  });
}
