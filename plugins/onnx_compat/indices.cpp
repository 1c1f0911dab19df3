#include "indices.hpp"

namespace opweave::compat {

Value flat_element_indices(Value data, Value indices, Axis axis) {
  const Shape shape = data.shape();
  Value flat = from_start(indices, shape[axis]);
  if (const Size stride = product(shape, axis + 1); !stride.is(1)) flat = Mul(flat, stride);
  for (const Axis other : iota(0, data.rank())) {
    if (other == axis || indices.size(other).is(1)) continue;
    const Value offsets = Mul(positions(indices.size(other)), product(shape, other + 1));
    flat = Add(flat, column(offsets, data.rank() - other - 1));
  }
  return flat;
}

Rows flat_rows(Value data, Value indices, int64_t batch_axes) {
  const int64_t depth = batch_axes + indices.size(-1).require_static("the length of an index");
  const Shape shape = data.shape();
  const Axis last = indices.rank() - 1;
  Value flat;
  for (const Axis axis : iota(0, depth)) {
    const Value part =
        axis < batch_axes
            ? column(positions(shape[axis]), last - axis - 1)
            : from_start(gather(indices, Value(axis - batch_axes).to(DType::int64), last),
                         shape[axis]);
    flat = flat.is_none() ? part : Add(Mul(flat, shape[axis]), part);
  }
  require(!flat.is_none(), "an index must name at least one axis");
  Shape joined(shape.begin() + depth, shape.end());
  joined.insert(joined.begin(), product(shape, 0, depth));
  return {reshape(data, joined), flat};
}

}  // namespace opweave::compat
