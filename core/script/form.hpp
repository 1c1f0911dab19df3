// What is known of a value that arrives by one of several paths, and how it crosses a subgraph's
// boundary, which takes only tensors and sequences.
#pragma once

#include "core/script/object.hpp"

namespace opweave::core::script {

struct Form {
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
    /// `items[0]` is the form of its items.
    dynamic_list,
    /// `items[0]` is the form of its value.
    optional
  };

  Kind kind = Kind::absent;
  /// Set if it is this very value on all paths; then nothing has to cross.
  std::optional<Slot> identity = {};
  Expected type = {};
  Object::Kind container = Object::Kind::tuple;
  std::vector<Form> items = {};
  Values keys = {};
  std::string problem = {};
  /// What it may be, so that a later write to either is noticed.
  std::vector<Reference*> tensors = {};
  std::vector<ObjectPointer> objects = {};
};

Form form_of(Interpreter& interpreter, const Slot& slot);
/// Of an object's present contents, apart from which object it is.
Form form_of_contents(Interpreter& interpreter, const ObjectPointer& object);
/// The narrowest form that covers both.
Form join(Interpreter& interpreter, const Form& a, const Form& b);
/// The form of the items of a list of run-time length that holds those of these lists.
Form join_items(Interpreter& interpreter, const Form& a, const Form& b);
/// Whether values of both forms cross a boundary alike.
bool is_equivalent(const Form& a, const Form& b);

/// Appends the tensors and sequences that carry a value of this form.
void pack(Interpreter& interpreter, const Slot& slot, const Form& form, Values& packed);
/// The value that tensors carry. `next` gives each in turn, and its type is then set.
Slot unpack(Interpreter& interpreter, const Form& form, const std::function<TensorId()>& next);

/// The type of the sequence or the vector that holds items of this form. Throws Declined if none
/// can.
Expected list_type(const Form& item);
/// A list's items as such a sequence or vector.
Value pack_list(Interpreter& interpreter, const Contents& list, const Form& item);
/// Gives a tensor this type, with a new symbol for each unknown size.
Value with_type(Interpreter& interpreter, TensorId tensor, const Expected& type);
/// Keeps a value in a storage of its own, which may share memory with `others`.
Reference* hold_entangled(Interpreter& interpreter, const Value& value,
                          const std::vector<Reference*>& others);

}  // namespace opweave::core::script
