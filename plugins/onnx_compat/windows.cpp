#include "windows.hpp"

namespace opweave::compat {

Windows windows_of(const Context& ctx, const Ints& kernel) {
  const std::string padding = ctx.optional("auto_pad").value_or("NOTSET").to_string();
  require(padding == "NOTSET" || padding == "VALID", "the padding must be explicit");
  const auto attribute = [&](const char* name, size_t position, int64_t otherwise) {
    return ctx.has(name) ? ctx.integers(name).at(position) : otherwise;
  };
  Windows windows;
  for (size_t i = 0; i < kernel.size(); ++i) {
    windows.push_back({kernel[i], attribute("strides", i, 1), attribute("dilations", i, 1),
                       attribute("pads", i, 0), attribute("pads", i + kernel.size(), 0)});
  }
  return windows;
}

Value unfold(Value x, const Windows& windows, Value fill) {
  Ints kernel_axes;
  Axis axis = 2;
  for (const Window& window : windows) {
    const Value starts = Mul(positions(window.count(x.size(axis))), window.stride);
    const Value places = Add(column(starts), Mul(positions(window.kernel), window.dilation));
    x = gather(pad(x, axis, window.before, window.after, fill), places, axis);
    kernel_axes.push_back(axis + 1);
    axis += 2;
  }
  return flatten_to_end(x, kernel_axes);
}

Value fold(Value columns, const Windows& windows, const Shape& sizes) {
  const auto rank = static_cast<int64_t>(windows.size());
  for (const int64_t i : iota(0, rank)) {
    // The axes still to do come first; each finished one goes to the end.
    const Window& window = windows[i];
    const Axis count_axis = 2 + rank - i;
    const Size count = columns.size(count_axis);
    const Value taps = positions(window.kernel);
    const Value start =
        Sub(column(Add(positions(sizes[i]), window.before)), Mul(taps, window.dilation));
    const Value number = Div(start, window.stride);
    const Value covers =
        And(Equal(Mul(number, window.stride), start), And(Greater(start, -1), Less(number, count)));
    const Value zero_place = Value(count * window.kernel).to(DType::int64);
    const Value places = Where(covers, Add(Mul(taps, count), number), zero_place);
    const Value flat = pad(flatten_to_end(columns, {2, count_axis}), -1, 0, 1);
    columns = sum(gather(flat, places, -1), {flat.rank()});
  }
  return columns;
}

}  // namespace opweave::compat
