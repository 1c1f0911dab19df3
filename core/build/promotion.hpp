// PyTorch's type promotion.
#pragma once

#include "core/graph/value.hpp"

namespace opweave::core {

/// Of a tensor, a sequence, a dtype, or a number as it is held at run time; else unknown.
DType dtype_of(const Value& value, const Model& model);

/// What tensors and numbers, also within lists, are promoted to. A number counts least and a tensor
/// of rank 0 next, unless they are of a higher family. Throws Declined where PyTorch would raise.
DType result_type(const Values& operands, const Model& model);

/// Whether every value of one dtype is also one of the other.
bool holds_exactly(DType wide, DType narrow);

}  // namespace opweave::core
