// Values of a form as plain tensors and sequences, and back.
#include "core/lower/conversions.hpp"
#include "core/lower/invoke.hpp"
#include "core/script/builtins.hpp"
#include "core/script/form.hpp"

namespace opweave::core::script {
namespace {

using Kind = Form::Kind;

// A stand-in crosses as a tensor of this type, which keeps the failure behind it in use.
Expected marker() {
  return {.kind = Value::Kind::tensor,
          .dtype = DType::float32,
          .shape = std::vector<std::optional<Size>>()};
}

Value filler(Interpreter& interpreter, const Expected& type) {
  Shape shape;
  if (type.shape) {
    for (const std::optional<Size>& size : *type.shape) shape.push_back(size.value_or(0));
  }
  return invoke(interpreter.lowering,
                {.op = "aten::zeros", .arguments = {{shape, type.dtype}, {"", "dtype"}}});
}

void pack_leaf(Interpreter& interpreter, const Value& value, Values& packed) {
  if (value.kind() == Value::Kind::complex_tensor) {
    packed.insert(packed.end(), {value.tensor(), value.imag_tensor()});
  } else {
    packed.emplace_back(to_boundary(interpreter.lowering, value));
  }
}

Slot unpack_leaf(Interpreter& interpreter, const Form& form,
                 const std::function<TensorId()>& next) {
  Value value = with_type(interpreter, next(), form.type);
  if (form.type.kind < Value::Kind::tensor) return {to_scalar(interpreter.lowering, value)};
  if (form.type.kind == Value::Kind::complex_tensor) {
    const TensorId imag = next();
    interpreter.lowering.builder.set_type(imag, interpreter.lowering.builder.type(value.tensor()));
    value = Value::complex_tensor(value.tensor(), imag);
  }
  return {.tensor = hold_entangled(interpreter, value, form.tensors)};
}

}  // namespace

Expected list_type(const Form& item) {
  if (item.kind == Kind::broken) throw Declined(item.problem);
  if (item.kind != Kind::leaf) throw Declined("the type of the list's items is unknown");
  Expected type = item.type;
  if (type.kind == Value::Kind::tensor) {
    type.kind = Value::Kind::sequence;
  } else {
    type.kind = Value::Kind::tensor;
    type.shape.emplace(1);
  }
  return type;
}

Value with_type(Interpreter& interpreter, TensorId tensor, const Expected& type) {
  Builder& builder = interpreter.lowering.builder;
  const bool is_sequence = type.kind == Value::Kind::sequence;
  Type stated{.dtype = real_dtype(type.dtype), .is_sequence = is_sequence};
  if (type.shape || type.kind < Value::Kind::tensor) stated.shape.emplace();
  for (size_t axis = 0; type.shape && axis < type.shape->size(); ++axis) {
    const std::optional<Size>& size = (*type.shape)[axis];
    stated.shape->push_back(size ? *size : builder.sizes().unknown());
  }
  builder.set_type(tensor, std::move(stated));
  return Value::held_in(is_sequence ? Value::Kind::sequence : Value::Kind::tensor, tensor);
}

Reference* hold_entangled(Interpreter& interpreter, const Value& value,
                          const std::vector<Reference*>& others) {
  Reference* held = interpreter.memory.allocate(value, nullptr);
  for (const Reference* other : others) interpreter.memory.entangle(*other, *held);
  return held;
}

Value pack_list(Interpreter& interpreter, const Contents& list, const Form& item) {
  if (list.dynamic != nullptr) return interpreter.read({.tensor = list.dynamic});
  const Expected type = list_type(item);
  const Value items = interpreter.read(Slot::of_list(list.items));
  if (type.kind != Value::Kind::sequence) return to_tensor(interpreter.lowering, items, type.dtype);
  const Value sequence = invoke(interpreter.lowering, "prim::sequence", {items, type.dtype});
  // Empty sequences of one dtype are one value, whatever is put in them later.
  return list.items.empty() ? sequence : with_type(interpreter, sequence.tensor(), type);
}

void pack(Interpreter& interpreter, const Slot& slot, const Form& form, Values& packed) {
  if (form.identity) return;
  const bool is_missing = is(slot, Object::Kind::uninitialized);
  switch (form.kind) {
    case Kind::opaque:
      packed.push_back(interpreter.failures.follow(values_within(slot), {marker()})[0]);
      break;
    case Kind::leaf:
      pack_leaf(interpreter, is_missing ? filler(interpreter, form.type) : interpreter.read(slot),
                packed);
      break;
    case Kind::container:
      for (size_t i = 0; i < form.items.size(); ++i) {
        pack(interpreter, is_missing ? slot : slot.object->contents.items[i], form.items[i],
             packed);
      }
      break;
    case Kind::dynamic_list:
      packed.push_back(pack_list(interpreter, slot.object->contents, form.items[0]));
      break;
    case Kind::optional: {
      const bool has_value = !is_missing && !is_identical(slot, {});
      const Slots parts =
          is(slot, Object::Kind::optional)
              ? slot.object->contents.items
              : Slots{{Value::boolean(has_value)},
                      has_value ? slot : make_object(interpreter, Object::Kind::uninitialized)};
      pack_leaf(interpreter, parts[0].value, packed);
      pack(interpreter, parts[1], form.items[0], packed);
      break;
    }
    default:
      break;
  }
}

Slot unpack(Interpreter& interpreter, const Form& form, const std::function<TensorId()>& next) {
  if (form.identity) return *form.identity;
  Contents contents{.keys = form.keys};
  switch (form.kind) {
    case Kind::opaque:
      return interpreter.hold(
          interpreter.failures.follow({with_type(interpreter, next(), marker())}, {Expected{}})[0]);
    case Kind::broken:
      return make_broken(interpreter, form.problem);
    case Kind::leaf:
      return unpack_leaf(interpreter, form, next);
    case Kind::container:
      for (const Form& item : form.items) contents.items.push_back(unpack(interpreter, item, next));
      break;
    case Kind::dynamic_list:
      contents.dynamic =
          hold_entangled(interpreter, with_type(interpreter, next(), list_type(form.items[0])),
                         form.items[0].tensors);
      break;
    case Kind::optional: {
      const Form flag{.type = {.kind = Value::Kind::boolean, .dtype = DType::boolean}};
      contents.items.push_back(unpack_leaf(interpreter, flag, next));
      contents.items.push_back(unpack(interpreter, form.items[0], next));
      return make_object(interpreter, Object::Kind::optional, std::move(contents));
    }
    default:
      return make_object(interpreter, Object::Kind::uninitialized);
  }
  Slot slot = make_object(interpreter, form.container, std::move(contents));
  for (const ObjectPointer& twin : form.objects) {
    twin->twins.emplace_back(slot.object);
    slot.object->twins.emplace_back(twin);
  }
  return slot;
}

}  // namespace opweave::core::script
