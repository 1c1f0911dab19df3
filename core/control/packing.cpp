// Values of a joined type as plain tensors and sequences, and back.
#include "core/control/joined_type.hpp"
#include "core/emit/conversions.hpp"
#include "core/lower/invoke.hpp"

namespace opweave::core {
namespace {

using Kind = JoinedType::Kind;

// A stand-in crosses as a tensor of this type, which keeps the failure behind it in use.
Expected marker() {
  return {.kind = Value::Kind::tensor,
          .dtype = DType::float32,
          .shape = std::vector<std::optional<Size>>()};
}

Value filler(Store& store, const Expected& type) {
  Shape shape;
  if (type.shape) shape = mapped(*type.shape, [](auto size) { return size.value_or(0); });
  Emitter& emitter = store.emitter();
  const Value zero = to_tensor(emitter, Value::integer(0), real_dtype(type.dtype));
  return to_tensor(emitter,
                   emitter.emit("Expand", {zero.tensor(), emitter.builder().add_sizes(shape)}),
                   type.dtype);
}

void pack_leaf(Store& store, const Value& value, Values& packed) {
  if (value.kind() == Value::Kind::complex_tensor) {
    packed.insert(packed.end(), {value.tensor(), value.imag_tensor()});
  } else {
    packed.emplace_back(to_boundary(store.emitter(), value));
  }
}

Operand unpack_leaf(Store& store, const JoinedType& type, const std::function<TensorId()>& next) {
  Value value = with_type(store, next(), type.leaf);
  if (type.leaf.kind < Value::Kind::tensor) return {to_scalar(store.emitter(), value)};
  if (type.leaf.kind == Value::Kind::complex_tensor) {
    const TensorId imag = next();
    store.emitter().builder().set_type(imag, store.emitter().builder().type(value.tensor()));
    value = Value::complex_tensor(value.tensor(), imag);
  }
  return {.tensor = store.hold_entangled(value, type.tensors)};
}

}  // namespace

Expected list_type(const JoinedType& item) {
  if (item.kind == Kind::broken) throw Declined(item.problem);
  if (item.kind != Kind::leaf) throw Declined("the type of the list's items is unknown");
  Expected type = item.leaf;
  if (type.kind == Value::Kind::tensor) {
    type.kind = Value::Kind::sequence;
  } else {
    type.kind = Value::Kind::tensor;
    type.shape.emplace(1);
  }
  return type;
}

Value with_type(Store& store, TensorId tensor, const Expected& type) {
  Builder& builder = store.emitter().builder();
  builder.set_type(tensor, tensor_type(type, builder.sizes()));
  return value_in(builder.model(), tensor);
}

Value pack_list(Store& store, const Contents& list, const JoinedType& item) {
  if (list.dynamic != nullptr) return store.read({.tensor = list.dynamic});
  const Expected type = list_type(item);
  const Value items = store.read(Operand::of_list(list.items));
  if (type.kind != Value::Kind::sequence) return to_tensor(store.emitter(), items, type.dtype);
  const Value sequence = invoke(store.dispatcher(), "prim::sequence", {items, type.dtype});
  // Empty sequences of one dtype are one value, whatever is put in them later.
  return list.items.empty() ? sequence : with_type(store, sequence.tensor(), type);
}

void pack(Store& store, const Operand& operand, const JoinedType& type, Values& packed) {
  if (type.identity) return;
  const bool is_missing = is(operand, Object::Kind::uninitialized);
  switch (type.kind) {
    case Kind::opaque:
      packed.push_back(store.failures().follow(values_within(operand), {marker()})[0]);
      break;
    case Kind::leaf:
      pack_leaf(store, is_missing ? filler(store, type.leaf) : store.read(operand), packed);
      break;
    case Kind::container:
      for (size_t i = 0; i < type.items.size(); ++i) {
        pack(store, is_missing ? operand : operand.object->contents.items[i], type.items[i],
             packed);
      }
      break;
    case Kind::dynamic_list:
      packed.push_back(pack_list(store, operand.object->contents, type.items[0]));
      break;
    case Kind::optional: {
      const bool has_value = !is_missing && !is_identical(operand, {});
      const Operands parts =
          is(operand, Object::Kind::optional)
              ? operand.object->contents.items
              : Operands{{Value::boolean(has_value)},
                         has_value ? operand : store.make_object(Object::Kind::uninitialized)};
      pack_leaf(store, parts[0].value, packed);
      pack(store, parts[1], type.items[0], packed);
      break;
    }
    default:
      break;
  }
}

Operand unpack(Store& store, const JoinedType& type, const std::function<TensorId()>& next) {
  if (type.identity) return *type.identity;
  Contents contents{.keys = type.keys};
  switch (type.kind) {
    case Kind::opaque:
      return store.hold(
          store.failures().follow({with_type(store, next(), marker())}, {Expected{}})[0]);
    case Kind::broken:
      return store.make_broken(type.problem);
    case Kind::leaf:
      return unpack_leaf(store, type, next);
    case Kind::container:
      for (const JoinedType& item : type.items) contents.items.push_back(unpack(store, item, next));
      break;
    case Kind::dynamic_list:
      contents.dynamic = store.hold_entangled(with_type(store, next(), list_type(type.items[0])),
                                              type.items[0].tensors);
      break;
    case Kind::optional: {
      const JoinedType flag{.leaf = {.kind = Value::Kind::boolean, .dtype = DType::boolean}};
      contents.items.push_back(unpack_leaf(store, flag, next));
      contents.items.push_back(unpack(store, type.items[0], next));
      return store.make_object(Object::Kind::optional, std::move(contents));
    }
    default:
      return store.make_object(Object::Kind::uninitialized);
  }
  Operand operand = store.make_object(type.container, std::move(contents));
  for (const ObjectPointer& twin : type.objects) {
    twin->twins.emplace_back(operand.object);
    operand.object->twins.emplace_back(twin);
  }
  return operand;
}

}  // namespace opweave::core
