// Rewrites of MaxPool and AveragePool.
#include "node.hpp"
#include "windows.hpp"

namespace opweave::compat {
namespace {

Windows declared_windows(const Context& ctx) {
  return windows_of(ctx, ctx.integers("kernel_shape"));
}

/// The same windows without `ceil_mode`, with no more padding than they need.
Windows rounded_down(const Context& ctx) {
  Windows windows = declared_windows(ctx);
  if (!ctx.boolean("ceil_mode")) return windows;
  Axis axis = 2;
  for (Window& window : windows) {
    const int64_t declared = std::exchange(window.after, window.after_for_ceil_mode());
    if (const auto size = ctx.tensor("X").static_size(axis++)) {
      const int64_t unused = (*size + window.before + window.after - window.span()) % window.stride;
      window.after = window.after - unused > declared ? window.after - unused : declared;
    }
  }
  return windows;
}

/// Whether `ceil_mode` means the same before opset 22, which dropped a last window that starts in
/// the padding.
bool has_no_window_to_drop(const Context& ctx) {
  Axis axis = 2;
  bool safe = true;
  for (Window window : declared_windows(ctx)) {
    const Size size = ctx.tensor("X").size(axis++);
    if (window.after + window.stride <= window.span()) continue;
    window.after += window.stride - 1;
    safe &= known_less((window.count(size) - 1) * window.stride, size + window.before);
  }
  return safe;
}

Ints pads_of(const Windows& windows) {
  Ints pads;
  for (const Window& window : windows) pads.push_back(window.before);
  for (const Window& window : windows) pads.push_back(window.after);
  return pads;
}

/// Moves the declared padding into the tensor, so that an average counts it but no overhang.
Value pad_explicitly(Value x, const Windows& declared, Windows& windows) {
  Ints pads(2 * x.rank(), 0);
  for (size_t i = 0; i < windows.size(); ++i) {
    pads[i + 2] = std::exchange(windows[i].before, 0);
    pads[i + 2 + x.rank()] = declared[i].after;
    windows[i].after -= declared[i].after;
  }
  return pads == Ints(pads.size(), 0) ? x : onnx::Pad(x, pads);
}

}  // namespace

OPWEAVE_TRANSLATION(pool_with_old_rounding) {
  const bool averages = ctx.name() == "AveragePool";
  Node node(ctx);
  if (ctx.opset() < (averages ? 19 : 10) && ctx.has("dilations")) {
    for (const int64_t step : ctx.integers("dilations")) {
      require(step == 1, "this opset's pool has no dilation");
    }
    node.set("dilations", none);
  }
  if (ctx.opset() < 8) node.drop("storage_order", 0);
  if (!ctx.boolean("ceil_mode")) return node.set("ceil_mode", none).emit_exact();
  const bool counts_padding = averages && ctx.boolean("count_include_pad");
  // Before opset 19, runtimes disagree on whether an overhang counts as padding.
  if (ctx.opset() >= (counts_padding ? 19 : 10) && has_no_window_to_drop(ctx)) {
    return node.emit_exact();
  }
  Windows windows = rounded_down(ctx);
  if (counts_padding && pads_of(windows) != pads_of(declared_windows(ctx))) {
    node.set("X", pad_explicitly(ctx.tensor("X"), declared_windows(ctx), windows));
    node.set("count_include_pad", 0);
  }
  for (const Window& window : windows) {
    require(window.after < window.kernel, "the padding would be as large as the kernel");
  }
  return node.set("ceil_mode", none)
      .set("auto_pad", none)
      .set("pads", pads_of(windows))
      .emit_exact();
}

OPWEAVE_TRANSLATION(max_pool_by_unfolding) {
  const Value x = ctx.tensor("X");
  const Windows windows = rounded_down(ctx);
  const Value patches = unfold(x, windows, extreme(x.dtype(), false));
  const Ints last{x.rank()};
  const Value best = onnx::ReduceMax(patches, last);
  if (ctx.result_count() < 2) return squeeze(best, last);
  require(!ctx.boolean("storage_order"), "the indices must be in row-major order");
  const Value beyond = Value(x.numel()).to(DType::int64);
  const Value places = unfold(element_numbers(x.shape()), windows, beyond);
  const Value winners = Where(Less(patches, best), beyond, places);
  return {squeeze(best, last), onnx::ReduceMin(winners, last, "keepdims"_a = 0)};
}

OPWEAVE_TRANSLATION(average_pool_by_unfolding) {
  const DType dtype = ctx.tensor("X").dtype();
  Value x = ctx.tensor("X").to(accumulator(dtype));
  Windows windows = rounded_down(ctx);
  if (ctx.boolean("count_include_pad")) x = pad_explicitly(x, declared_windows(ctx), windows);
  Shape plane = x.shape();
  plane[0] = plane[1] = 1;
  const auto totals = [&](Value terms) { return sum(unfold(terms, windows, 0), {x.rank()}); };
  return Div(totals(x), totals(filled(plane, 1, x.dtype()))).to(dtype);
}

OPWEAVE_TRANSLATION(global_pool_as_window) {
  const Value x = ctx.tensor("X");
  Ints kernel;
  for (const Axis axis : iota(2, x.rank()))
    kernel.push_back(x.size(axis).require_static("an image's size"));
  require(!contains(kernel, 0), "the image is empty");
  const Op pool = ctx.name() == "GlobalMaxPool" ? onnx::MaxPool : onnx::AveragePool;
  return pool(x, "kernel_shape"_a = kernel);
}

}  // namespace opweave::compat
