// What a variable of the model's program holds.
#pragma once

#include "core/mutation/memory.hpp"

namespace opweave::core {

struct Object;
using ObjectPointer = std::shared_ptr<Object>;

/// A tensor in memory, a list that is given to an op or comes from one, a container that may
/// change, or any other value.
struct Operand {
  Value value = {};
  Reference* tensor = nullptr;
  std::shared_ptr<std::vector<Operand>> list = {};
  ObjectPointer object = {};

  static Operand of_list(std::vector<Operand> items) {
    return {.list = std::make_shared<std::vector<Operand>>(std::move(items))};
  }
  /// The items of nested lists in order, or the operand itself.
  std::vector<Operand> flattened() const;
};
using Operands = std::vector<Operand>;

struct Contents {
  /// Of an optional: a bool that says whether it has a value, then that value.
  Operands items = {};
  /// Of a dict: constants, parallel to `items`.
  Values keys = {};
  /// In place of `items`, for a list of run-time length: a sequence, or a vector of numbers. Its
  /// storage is entangled with every tensor that is in the list.
  Reference* dynamic = nullptr;
  /// Why it has no ONNX form. That is an error only once it is used.
  std::string problem = {};
};

struct Object {
  enum class Kind : uint8_t {
    tuple,
    list,
    dict,
    optional,
    /// What a variable holds on a path that never reads it.
    uninitialized
  };

  Kind kind = Kind::tuple;
  Contents contents = {};
  /// In the order of creation.
  size_t serial = 0;
  /// Objects that this one may be, depending on the path taken at run time.
  std::vector<std::weak_ptr<Object>> twins = {};
};

inline Operand one_or_list(Operands all) {
  return all.size() == 1 ? all[0] : Operand::of_list(std::move(all));
}
inline bool is(const Operand& operand, Object::Kind kind) {
  return operand.object && operand.object->kind == kind;
}
/// Whether both are the same object, tensor or value.
bool is_identical(const Operand& a, const Operand& b);
/// Throws Declined unless the operand holds a usable object.
const Contents& contents_of(const Operand& operand);
/// Every value in the operand, as last computed.
Values values_within(const Operand& operand);

}  // namespace opweave::core
