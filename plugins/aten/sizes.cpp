// Ops that turn facts about a tensor into numbers, and back.
#include "layout.hpp"

using namespace opweave;

OPWEAVE_TRANSLATION(numel) { return ctx.tensor("self").numel(); }

OPWEAVE_TRANSLATION(item) { return ctx.tensor("self").item(); }

OPWEAVE_TRANSLATION(shape_as_tensor) { return Value(ctx.tensor("self").shape()).to(DType::int64); }

OPWEAVE_TRANSLATION(is_floating_point) { return is_floating(ctx.tensor("self").dtype()); }

OPWEAVE_TRANSLATION(is_complex) { return is_complex(ctx.tensor("self").dtype()); }

OPWEAVE_TRANSLATION(is_signed) {
  const DType dtype = ctx.tensor("self").dtype();
  return dtype != DType::boolean && !is_unsigned(dtype);
}

OPWEAVE_TRANSLATION(is_same_size) {
  const Shape own = ctx.tensor("self").shape();
  const Shape other = ctx.tensor("other").shape();
  if (own.size() != other.size()) return false;
  Size distance = 0;
  for (size_t i = 0; i < own.size(); ++i) {
    distance = distance + max(own[i] - other[i], other[i] - own[i]);
  }
  return distance == 0;
}
