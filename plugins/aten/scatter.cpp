// Ops that write elements at positions that an index tensor gives.
#include "scatter.hpp"

#include <cmath>

#include "layout.hpp"

using namespace opweave;
using namespace opweave::layout;

namespace {

Value index_of_slices(Value index, Axis axis, Value source) {
  return expand(pad_rank(index, 0, source.rank() - 1 - axis), source.shape());
}

Combine combine_of(const std::string& reduce) {
  if (reduce == "sum" || reduce == "add" || reduce == "mean") return Combine::add;
  if (reduce == "prod" || reduce == "multiply") return Combine::multiply;
  if (reduce == "amax" || reduce == "max") return Combine::max;
  if (reduce == "amin" || reduce == "min") return Combine::min;
  decline("there is no reduction '" + reduce + "'");
}

Value reduce_into(Value x, Axis axis, Value index, Value source, const std::string& reduce,
                  bool include_self) {
  const Combine combine = combine_of(reduce);
  if (!include_self) {
    // Any of the values that go to a place is a neutral start for their maximum or minimum.
    const Value start = combine == Combine::add        ? aten::zeros_like(source)
                        : combine == Combine::multiply ? aten::ones_like(source)
                                                       : source;
    x = scatter_elements(x, axis, index, start, Combine::replace);
  }
  const Value reduced = scatter_elements(x, axis, index, source, combine);
  if (reduce != "mean") return reduced;
  const bool floating = is_floating(x.dtype());
  const Value one = Value(1).to(floating ? x.dtype() : DType::int64);
  Value count = scatter_elements(aten::new_full(one, x.shape(), include_self ? 1 : 0), axis, index,
                                 expand(one, source.shape()), Combine::add);
  if (!include_self) count = onnx::Max(count, one);
  return floating ? reduced / count : aten::floor_divide(reduced, count).to(x.dtype());
}

// The part of `source` that scatter reads, which may be larger than `index`, or a number.
Value source_for(Value source, Value index, DType dtype) {
  source = source.to(dtype);
  if (source.rank() == 0) return expand(source, index.shape());
  for (Axis axis = 0; axis < index.rank(); ++axis)
    source = narrow(source, axis, 0, index.size(axis));
  return source;
}

// Runs `write(x, axis, index, source)` for the ops that take a vector of indices along `dim`.
template <class Write>
Value write_slices(const Context& ctx, Value self, Value source, const Write& write) {
  const Value x = at_least_1d(self);
  const Axis axis = ctx.axis("dim", x);
  const Value index = at_least_1d(ctx.tensor("index"));
  const Shape shape = with_size(x.shape(), axis, index.size(0));
  if (product(shape).is(0)) return self;
  return reshape(write(x, axis, index, expand(source.to(x.dtype()), shape)), self.shape());
}

}  // namespace

Value layout::scatter_elements(Value x, Axis axis, Value index, Value source, Combine combine) {
  if (known_empty(index)) return x;
  if (combine == Combine::replace) return onnx::ScatterElements(x, index, source, "axis"_a = axis);
  const DType dtype = x.dtype();
  if (dtype == DType::boolean || is_half(dtype)) {
    const DType wide = is_half(dtype) ? DType::float32 : DType::int32;
    return scatter_elements(x.to(wide), axis, index, source.to(wide), combine).to(dtype);
  }
  const auto reduce = [&](Value into, Value values, const char* reduction) {
    return onnx::ScatterElements(into, index, values, "axis"_a = axis, "reduction"_a = reduction);
  };
  if (combine == Combine::add) return reduce(x, source, "add");
  if (combine == Combine::multiply) return reduce(x, source, "mul");
  const Value extreme = reduce(x, source, combine == Combine::max ? "max" : "min");
  if (!is_floating(dtype) || assumes_finite()) return extreme;
  // A NaN wins in PyTorch; in ONNX Runtime a later value replaces it. It survives a product.
  const auto nan_or_one = [](Value values) { return onnx::Where(onnx::IsNaN(values), values, 1); };
  return extreme * reduce(nan_or_one(x), nan_or_one(source), "mul");
}

Value layout::scatter_slices(Value x, Axis axis, Value index, Value source, Combine combine) {
  if (known_empty(source)) return x;
  // ONNX Runtime shares a ScatterND among threads, which lose updates to a repeated index.
  if (axis == 0 && x.rank() > 1 && combine == Combine::replace) {
    return onnx::ScatterND(x, pad_rank(index.to(DType::int64), 0, 1), source);
  }
  return scatter_elements(x, axis, index_of_slices(index, axis, source), source, combine);
}

OPWEAVE_TRANSLATION(scatter) {
  const Value self = ctx.tensor("self");
  if (known_empty(ctx.tensor("index"))) return self;
  const Value x = at_least_1d(self);
  const Value index = at_least_1d(ctx.tensor("index"));
  const Axis axis = ctx.axis("dim", x);
  const Value source = source_for(ctx.argument(size_t{3}), index, x.dtype());
  if (ctx.has("reduce")) {
    const bool include_self = !ctx.has("include_self") || ctx.boolean("include_self");
    return reshape(reduce_into(x, axis, index, source, ctx.string("reduce"), include_self),
                   self.shape());
  }
  const Combine combine = ctx.name() == "scatter_add" ? Combine::add : Combine::replace;
  return reshape(scatter_elements(x, axis, index, source, combine), self.shape());
}

OPWEAVE_TRANSLATION(index_copy) {
  return write_slices(ctx, ctx.tensor("self"), ctx.argument(size_t{3}),
                      [](Value x, Axis axis, Value index, Value source) {
                        return scatter_slices(x, axis, index, source, Combine::replace);
                      });
}

OPWEAVE_TRANSLATION(index_add) {
  const Value self = ctx.tensor("self");
  const Value alpha = ctx.scalar("alpha");
  const Value source = ctx.tensor("source");
  const Value scaled = alpha.is(1) ? source : source * alpha.to(self.dtype());
  const auto add = [&](Value into, Value slices) {
    return write_slices(ctx, into, slices, [](Value x, Axis axis, Value index, Value values) {
      return scatter_slices(x, axis, index, values, Combine::add);
    });
  };
  const Value real = add(self.real(), scaled.real());
  return is_complex(self.dtype()) ? make_complex(real, add(self.imag(), scaled.imag())) : real;
}

OPWEAVE_TRANSLATION(index_reduce) {
  return write_slices(ctx, ctx.tensor("self"), ctx.tensor("source"),
                      [&](Value x, Axis axis, Value index, Value source) {
                        return reduce_into(x, axis, index_of_slices(index, axis, source), source,
                                           ctx.string("reduce"), ctx.boolean("include_self"));
                      });
}

OPWEAVE_TRANSLATION(put) {
  const Value x = ctx.tensor("self");
  const Combine combine = ctx.boolean("accumulate") ? Combine::add : Combine::replace;
  const Value index = flatten(ctx.tensor("index"));
  const Value source = reshape(ctx.tensor("source"), index.shape());
  return reshape(scatter_elements(flatten(x), 0, index, source, combine), x.shape());
}

OPWEAVE_TRANSLATION(segment_reduce) {
  require(!ctx.has("indices"), "PyTorch itself does not take 'indices'");
  const Value data = ctx.tensor("data");
  const Axis axis = ctx.axis("axis", data);
  const std::string reduce = ctx.string("reduce");
  Value bounds = ctx.argument("offsets");
  if (bounds.is_none()) {
    const Value ends = aten::cumsum(ctx.tensor("lengths"), axis);
    bounds = concat({aten::new_zeros(ends, with_size(ends.shape(), axis, 1)), ends}, axis);
  }
  bounds = bounds.to(DType::int64);
  const Size size = data.size(axis);
  const Size segments = bounds.size(axis) - 1;

  // Elements before the first bound go to slot 0 and those after the last to a slot of their own.
  const Value rises =
      scatter_elements(aten::new_zeros(bounds, with_size(bounds.shape(), axis, size + 1)), axis,
                       aten::clamp_max(bounds, size), aten::ones_like(bounds), Combine::add);
  const int64_t trailing = data.rank() - 1 - axis;
  const Value slots = pad_rank(aten::cumsum(narrow(rises, axis, 0, size), axis), 0, trailing);

  const Combine combine = combine_of(reduce);
  const double neutral = combine == Combine::max   ? -HUGE_VAL
                         : combine == Combine::min ? HUGE_VAL
                                                   : static_cast<double>(combine != Combine::add);
  const Value start = aten::new_full(data, with_size(data.shape(), axis, segments + 2),
                                     ctx.argument("initial").value_or(neutral));
  const Value all = scatter_elements(start, axis, expand(slots, data.shape()), data, combine);
  const Value reduced = narrow(all, axis, 1, segments);
  if (reduce != "mean") return reduced;
  const Value lengths = narrow(bounds, axis, 1, segments) - narrow(bounds, axis, 0, segments);
  // The mean of an empty segment is `initial`, or else NaN.
  return reduced /
         pad_rank(ctx.has("initial") ? aten::clamp_min(lengths, 1) : lengths, 0, trailing);
}
