// Between tensors and Python's numbers, or nested lists of them.
#include <opweave/plugin.hpp>

using namespace opweave;

namespace {

Value as_number(Value value, DType dtype) { return value.to(dtype).item(); }

Value first_leaf(Value data) {
  return data.is_list() && data.length() > 0 ? first_leaf(data[0]) : data;
}

Value stacked(Value data, DType dtype) {
  if (!data.is_list() || data.length() == 0 || data[0].is_number()) return data.to(dtype);
  ValueList rows;
  for (const Value row : data.items()) rows.push_back(stacked(row, dtype));
  return aten::stack(rows, 0);
}

Value nested_lists(Value tensor) {
  if (tensor.rank() == 0) return tensor.item();
  ValueList rows;
  const int64_t count = tensor.size(0).require_static("the size of an axis before the last");
  for (int64_t i = 0; i < count; ++i) rows.push_back(nested_lists(aten::select(tensor, 0, i)));
  return rows;
}

}  // namespace

OPWEAVE_TRANSLATION(to_bool) {
  const Value a = ctx.argument("a");
  return a.is_number() ? a != 0 : as_number(a, DType::boolean);
}

OPWEAVE_TRANSLATION(to_float) { return as_number(ctx.argument("a"), DType::float64); }

OPWEAVE_TRANSLATION(to_int) { return as_number(ctx.argument("a"), DType::int64); }

OPWEAVE_TRANSLATION(number_to_tensor) { return ctx.scalar("a").to(ctx.scalar("a").dtype()); }

OPWEAVE_TRANSLATION(tensor_from_data) {
  const Value data = ctx.argument("data");
  const Value leaf = first_leaf(data);
  // A list of floats, even as a vector of float64, takes the default dtype.
  const DType natural = leaf.is_list() || is_floating(leaf.dtype()) ? DType::float32 : leaf.dtype();
  return stacked(data, ctx.dtype("dtype", natural));
}

// A vector of dynamic length stays one, in the dtype of Python's numbers.
OPWEAVE_TRANSLATION(tolist) {
  const Value a = ctx.tensor("a");
  if (a.rank() != 1 || a.size(0).is_static()) return nested_lists(a);
  if (a.dtype() == DType::boolean) return a;
  return a.to(is_floating(a.dtype()) ? DType::float64 : DType::int64);
}
