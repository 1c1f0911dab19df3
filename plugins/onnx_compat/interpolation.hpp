// What resizing and grid sampling share.
#pragma once

#include "tensors.hpp"

namespace opweave::compat {

/// The weight of a sample at this distance: a tent, or Keys' cubic with the coefficient `a`.
inline Value interpolation_weight(Value offset, bool cubic, double a) {
  const Value d = Abs(offset);
  if (!cubic) return onnx::Relu(Sub(1, d));
  const Value near = Add(Mul(Mul(Sub(Mul(d, a + 2), a + 3), d), d), 1);
  const Value far = Mul(Sub(Mul(Add(Mul(Sub(d, 5), d), 8), d), 4), a);
  return Where(Less(d, 1), near, Where(Less(d, 2), far, 0));
}

/// Whole floats as indices from 0 to `last`; NaN gives 0.
inline Value clamped_indices(Value places, Size last) {
  return Where(Greater(places, 0), Min(places, last), 0).to(DType::int64);
}

}  // namespace opweave::compat
