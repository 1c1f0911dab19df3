// What ops take and give, and how the stack of libtorch's stable C interface holds it.
#pragma once

#include <variant>

#include "runtime/signature.hpp"
#include "runtime/tensor.hpp"

namespace opweave::runtime {

struct Value;
using Values = std::vector<Value>;

/// None by default.
struct Value {
  std::variant<std::monostate, bool, int64_t, double, std::string, Tensor, Values> held;

  bool is_none() const { return held.index() == 0; }
  /// Null if it holds something else.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&held);
  }
};

/// A default, as a signature writes it.
Value parse_default(const std::string& text);

/// A node's input or a default, as what a parameter of this type takes: a list of ints for an
/// int64 vector, say. Enums become their numbers. Throws if it is no such thing.
Value coerce(const Value& value, const Type& type);

/// Of a value that has been coerced. A call of the op takes the result over.
StableIValue to_stack(const Value& value, const Type& type);
/// Takes a result of a call over. Numbers become tensors of rank 0.
Value from_stack(StableIValue slot, const Type& type);

}  // namespace opweave::runtime
