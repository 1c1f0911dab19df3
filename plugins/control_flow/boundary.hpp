// How values cross into and out of an ONNX subgraph, which knows only real tensors.
#pragma once

#include <opweave/plugin.hpp>

namespace opweave::control_flow {

using Kinds = std::vector<Kind>;

inline Kinds kinds_of(const ValueList& values) {
  Kinds kinds;
  for (const Value value : values) kinds.push_back(value.kind());
  return kinds;
}

/// A number becomes a tensor of rank 0, a complex tensor its two parts, and None nothing.
inline ValueList pack(const ValueList& values) {
  ValueList tensors;
  for (const Value value : values) {
    if (value.is_none()) continue;
    tensors.push_back(value.is_number() ? value.to(value.dtype()) : value.real());
    if (value.kind() == Kind::complex_tensor) tensors.push_back(value.imag());
  }
  return tensors;
}

/// The inverse of `pack`, for values of these kinds.
inline ValueList unpack(const ValueList& tensors, const Kinds& kinds) {
  ValueList values;
  size_t next = 0;
  for (const Kind kind : kinds) {
    Value value = kind == Kind::none ? none : tensors.at(next++);
    if (kind == Kind::complex_tensor) value = make_complex(value, tensors.at(next++));
    values.push_back(kind >= Kind::boolean && kind <= Kind::floating ? value.item() : value);
  }
  return values;
}

/// A number, or a tensor of one element, as the bool of rank 0 that If and Loop take.
inline Value condition(Value value) { return aten::reshape(value.to(DType::boolean), Shape{}); }

}  // namespace opweave::control_flow
