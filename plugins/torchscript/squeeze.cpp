// A squeeze whose rank may depend on the run, for a result that is only returned.
#include <opweave/plugin.hpp>

using namespace opweave;

OPWEAVE_TRANSLATION(squeeze_to_any_rank) {
  const Value x = ctx.tensor("self");
  if (x.rank() == 0) return x;
  const Shape shape = x.shape();
  // An axis that is not to be squeezed counts as longer than 1.
  Shape lengths(shape.size(), 2);
  bool is_open = false;
  for (const Axis axis : ctx.has("dim") ? ctx.axes("dim", x) : iota(0, x.rank())) {
    lengths[axis] = shape[axis];
    is_open |= !Value(shape[axis] == 1).is_constant();
  }
  if (!is_open) return ctx.has("dim") ? aten::squeeze(x, ctx.axes("dim", x)) : aten::squeeze(x);
  const Value kept = onnx::Compress(Value(shape).to(DType::int64),
                                    Value(lengths).to(DType::int64) != 1, "axis"_a = 0);
  return onnx::Reshape(x, kept, "allowzero"_a = 1);
}
