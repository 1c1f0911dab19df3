// The short-time Fourier transform and its inverse.
#include "numeric.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

struct Framing {
  Framing(const Context& ctx, DType dtype)
      : length(ctx.size("n_fft")),
        hop(ctx.has("hop_length") ? ctx.size("hop_length") : length / 4),
        window_length(ctx.has("win_length") ? ctx.size("win_length") : length),
        margin((length - window_length) / 2) {
    const Value given =
        ctx.has("window") ? ctx.tensor("window") : filled({window_length}, 1, dtype);
    window = aten::constant_pad_nd(given.to(is_complex(given) ? complex_dtype(dtype) : dtype),
                                   {margin, length - window_length - margin});
  }

  /// Where each sample of each of `count` frames lies in the signal.
  Value places(Size count) const {
    return onnx::Unsqueeze(positions(count) * hop, {1}) + positions(length);
  }

  Size length;
  Size hop;
  Size window_length;
  Size margin;
  /// Centred in a frame's length.
  Value window;
};

bool flag(const Context& ctx, const char* name, bool otherwise = false) {
  return ctx.has(name) ? ctx.boolean(name) : otherwise;
}

/// Frames [..., count, length] added up at their places in one signal.
Value overlap_add(Value frames, const Framing& framing) {
  if (is_complex(frames)) {
    return make_complex(overlap_add(frames.real(), framing), overlap_add(frames.imag(), framing));
  }
  const Size count = frames.size(-2);
  const Size total = framing.length + framing.hop * (count - 1);
  const Value silence = filled(joined(leading(frames, 2), {total}), 0, frames.dtype());
  return aten::index_add(silence, -1, aten::flatten(framing.places(count)),
                         aten::flatten(frames, -2));
}

}  // namespace

OPWEAVE_TRANSLATION(stft) {
  const Value given = ctx.tensor("self");
  const Framing framing(ctx, real_dtype(given.dtype()));
  Value signal = given.rank() == 1 ? aten::unsqueeze(given, 0) : given;
  if (flag(ctx, "center")) {
    signal = aten::pad(signal, {framing.length / 2, framing.length / 2}, ctx.argument("pad_mode"));
  } else if (flag(ctx, "align_to_window")) {
    signal = aten::constant_pad_nd(
        signal, {framing.margin, framing.length - framing.window_length - framing.margin});
  }
  const Size count = (signal.size(1) - framing.length) / framing.hop + 1;
  const bool real = !is_complex(signal) && !is_complex(framing.window);
  const bool onesided = flag(ctx, "onesided", real);
  Value pairs;
  if (real) {
    const Size bins = onesided ? framing.length / 2 + 1 : framing.length;
    pairs =
        onnx::STFT(aten::unsqueeze(signal, -1), Value(framing.hop).to(DType::int64), framing.window,
                   Value(framing.length).to(DType::int64), "onesided"_a = onesided ? 1 : 0)
            .with_shape({signal.size(0), count, bins, 2});
  } else {
    const Value frames = aten::index(signal, {none, framing.places(count)});
    pairs = aten::view_as_real(aten::fft_fft(frames * framing.window));
  }
  pairs = aten::transpose(pairs, 1, 2);
  if (ctx.boolean("normalized")) pairs = pairs / Op("operator::sym_sqrt")(framing.length);
  if (given.rank() == 1) pairs = aten::squeeze(pairs, 0);
  return flag(ctx, "return_complex", !real) ? aten::view_as_complex(pairs) : pairs;
}

OPWEAVE_TRANSLATION(istft) {
  const Value spectra = aten::transpose(ctx.tensor("self"), -2, -1);
  const Framing framing(ctx, real_dtype(spectra.dtype()));
  const char* norm = ctx.boolean("normalized") ? "ortho" : "backward";
  const Op& invert = ctx.boolean("return_complex") ? aten::fft_ifft : aten::fft_irfft;
  const Value frames = invert(spectra, framing.length, -1, norm) * framing.window;
  const Value weights =
      aten::expand(framing.window * framing.window, {spectra.size(-2), framing.length});
  const Value whole = overlap_add(frames, framing) / overlap_add(weights, framing);
  const Size start = ctx.boolean("center") ? framing.length / 2 : Size(0);
  if (!ctx.has("length")) return aten::slice(whole, -1, start, whole.size(-1) - start);
  const Value rest = aten::slice(whole, -1, start);
  return aten::constant_pad_nd(rest, {0, ctx.size("length") - rest.size(-1)});
}
