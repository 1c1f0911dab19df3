// What a result is known to be, which both checks a translation and adds to what it says.
#pragma once

#include "core/emit/emitter.hpp"

namespace opweave::core {

struct Expected {
  /// `none` accepts anything.
  Value::Kind kind = Value::Kind::none;
  DType dtype = DType::unknown;
  /// The dtype is only for a result that has none, as where a write will cast it anyway.
  bool is_dtype_a_default = false;
  /// Nothing reads this result, so it need not be computed and is not checked.
  bool is_unused = false;
  std::optional<std::vector<std::optional<Size>>> shape = {};
  /// Of an int.
  std::optional<Size> size = {};
  /// PyTorch recorded these sizes, so they need not hold where a dynamic axis is very short.
  bool is_recorded = false;
};

/// Of the tensor that holds it, or each of its parts, with a new symbol for each unknown size.
Type tensor_type(const Expected& expected, Sizes& sizes);
Expected expected_of(const Type& type);
Expected expected_like(const Value& value, const Model& model);

/// Holds a result, lists flattened, against what is expected of it. Throws Declined on a mismatch.
Value refine(Emitter& emitter, const Value& result, const std::vector<Expected>& expected);

/// A value of the expected kind and type in a new tensor, which some node must then compute.
Value make_placeholder(Emitter& emitter, const Expected& expected, std::vector<TensorId>& tensors);

}  // namespace opweave::core
