// What is known of a value that arrives by one of several paths, and how it crosses a subgraph's
// boundary, which takes only tensors and sequences.
#pragma once

#include "core/mutation/store.hpp"

namespace opweave::core {

struct JoinedType {
  enum class Kind : uint8_t {
    /// Nothing reads it.
    absent,
    /// None, a string or the like, which can only be the same on all paths.
    literal,
    /// A stand-in for what could not be lowered.
    opaque,
    broken,
    /// A tensor or a number.
    leaf,
    /// A tuple, a dict, or a list of known length.
    container,
    /// `items[0]` is the type of its items.
    dynamic_list,
    /// `items[0]` is the type of its value.
    optional
  };

  Kind kind = Kind::absent;
  /// Set if it is this very value on all paths; then nothing has to cross.
  std::optional<Operand> identity = {};
  /// Of a leaf.
  Expected leaf = {};
  Object::Kind container = Object::Kind::tuple;
  std::vector<JoinedType> items = {};
  Values keys = {};
  std::string problem = {};
  /// What it may be, so that a later write to either is noticed.
  std::vector<Reference*> tensors = {};
  std::vector<ObjectPointer> objects = {};
};

JoinedType joined_type_of(Store& store, const Operand& operand);
/// Of an object's present contents, apart from which object it is.
JoinedType joined_type_of_contents(Store& store, const ObjectPointer& object);
/// The narrowest type that covers both.
JoinedType join(Store& store, const JoinedType& a, const JoinedType& b);
/// With only the sizes that are the same in each round of a loop, or each item of a list.
JoinedType as_item(Store& store, JoinedType type);
/// The type of the items of a list of run-time length that holds those of these lists.
JoinedType join_items(Store& store, const JoinedType& a, const JoinedType& b);
/// Whether values of both types cross a boundary alike.
bool is_equivalent(const JoinedType& a, const JoinedType& b);

/// Appends the tensors and sequences that carry a value of this type.
void pack(Store& store, const Operand& operand, const JoinedType& type, Values& packed);
/// The value that tensors carry. `next` gives each in turn, and its type is then set.
Operand unpack(Store& store, const JoinedType& type, const std::function<TensorId()>& next);

/// The type of the sequence or the vector that holds items of this type. Throws Declined if none
/// can.
Expected list_type(const JoinedType& item);
/// A list's items as such a sequence or vector.
Value pack_list(Store& store, const Contents& list, const JoinedType& item);
/// Gives a tensor this type, with a new symbol for each unknown size.
Value with_type(Store& store, TensorId tensor, const Expected& type);

}  // namespace opweave::core
