#include "core/control/joined_type.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace opweave::core {
namespace {

using Kind = JoinedType::Kind;

bool is_none(const JoinedType& type) {
  return type.kind == Kind::literal && type.identity->value.is_none();
}

bool is_list(const JoinedType& type) {
  return type.kind == Kind::dynamic_list ||
         (type.kind == Kind::container && type.container == Object::Kind::list);
}

template <class Keep>
void forget_sizes(Expected& type, const Keep& keep) {
  if (!type.shape) return;
  for (std::optional<Size>& size : *type.shape) {
    if (size && !keep(*size)) size.reset();
  }
}

JoinedType item_of(Store& store, Reference* list) {
  JoinedType item{.kind = Kind::leaf, .tensors = {list}};
  item.leaf = expected_like(list->view->value, store.emitter().model());
  if (item.leaf.kind == Value::Kind::sequence) {
    item.leaf.kind = Value::Kind::tensor;
  } else {
    const DType dtype = item.leaf.dtype;
    const Value::Kind other = dtype == DType::boolean ? Value::Kind::boolean : Value::Kind::integer;
    item.leaf = {.kind = is_floating(dtype) ? Value::Kind::floating : other, .dtype = dtype};
  }
  return as_item(store, std::move(item));
}

// On the other path there is only a filler, whose dynamic sizes are 0.
JoinedType beside_nothing(JoinedType type) {
  const bool is_constant =
      type.kind == Kind::literal || (type.identity && type.identity->value.is_constant_number());
  if (!is_constant) type.identity.reset();
  if (type.kind == Kind::dynamic_list) return type;
  forget_sizes(type.leaf, std::mem_fn(&Size::is_static));
  for (JoinedType& item : type.items) item = beside_nothing(std::move(item));
  return type;
}

std::string describe(Store& store, const JoinedType& type) {
  if (type.kind == Kind::literal) return store.emitter().describe(type.identity->value);
  if (type.kind == Kind::leaf) {
    return fmt::format("a {} of {}", type.leaf.kind < Value::Kind::tensor ? "number" : "tensor",
                       dtype_name(type.leaf.dtype));
  }
  if (type.container != Object::Kind::dict) return "a list or tuple";
  return "a dict with the keys " + store.emitter().describe(type.keys);
}

JoinedType broken(Store& store, const std::string& problem) {
  const Journal& journal = store.emitter().journal();
  return {.kind = Kind::broken, .problem = "in " + journal.describe(journal.step) + ", " + problem};
}

Expected join_types(Expected a, const Expected& b) {
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) {
    a.shape.reset();
    return a;
  }
  for (size_t axis = 0; axis < a.shape->size(); ++axis) {
    if ((*a.shape)[axis] != (*b.shape)[axis]) (*a.shape)[axis].reset();
  }
  return a;
}

JoinedType value_of_optional(const JoinedType& type) {
  if (is_none(type)) return {};
  return type.kind == Kind::optional ? type.items[0] : type;
}

JoinedType join_structures(Store& store, const JoinedType& a, const JoinedType& b) {
  if (a.kind == Kind::optional || b.kind == Kind::optional || is_none(a) || is_none(b)) {
    return {.kind = Kind::optional,
            .items = {join(store, value_of_optional(a), value_of_optional(b))}};
  }
  if (a.kind == Kind::leaf && b.kind == Kind::leaf && a.leaf.kind == b.leaf.kind &&
      a.leaf.dtype == b.leaf.dtype) {
    return {.kind = Kind::leaf, .leaf = join_types(a.leaf, b.leaf)};
  }
  if (a.kind == Kind::container && b.kind == Kind::container && a.container == b.container &&
      a.items.size() == b.items.size() && Value(a.keys).same_as(b.keys)) {
    JoinedType type{.kind = Kind::container, .container = a.container, .keys = a.keys};
    for (size_t i = 0; i < a.items.size(); ++i)
      type.items.push_back(join(store, a.items[i], b.items[i]));
    return type;
  }
  if (is_list(a) && is_list(b)) {
    JoinedType item = join_items(store, a, b);
    if (item.kind == Kind::broken || item.kind == Kind::opaque) return item;
    return {
        .kind = Kind::dynamic_list, .container = Object::Kind::list, .items = {std::move(item)}};
  }
  return broken(store, fmt::format("a value is {} on one path, and {} on another",
                                   describe(store, a), describe(store, b)));
}

template <class T>
void add_missing(std::vector<T>& all, const std::vector<T>& more) {
  std::set<T> known(all.begin(), all.end());
  std::ranges::copy_if(more, std::back_inserter(all),
                       [&](const T& each) { return known.insert(each).second; });
}

}  // namespace

JoinedType as_item(Store& store, JoinedType type) {
  const Sizes& sizes = store.emitter().model().sizes;
  type.identity.reset();
  forget_sizes(type.leaf, [&](Size size) {
    return size.is_static() || sizes.only_from(size, Sizes::Origin::input);
  });
  return type;
}

JoinedType joined_type_of_contents(Store& store, const ObjectPointer& object) {
  const Contents& contents = object->contents;
  if (!contents.problem.empty()) return {.kind = Kind::broken, .problem = contents.problem};
  if (store.is_opaque({.object = object})) return {.kind = Kind::opaque};
  if (object->kind == Object::Kind::optional)
    return {.kind = Kind::optional, .items = {joined_type_of(store, contents.items[1])}};
  JoinedType type{.kind = Kind::container, .container = object->kind, .keys = contents.keys};
  for (const Operand& item : contents.items) type.items.push_back(joined_type_of(store, item));
  if (contents.dynamic != nullptr) {
    type.kind = Kind::dynamic_list;
    type.items = {item_of(store, contents.dynamic)};
  }
  return type;
}

JoinedType joined_type_of(Store& store, const Operand& operand) {
  if (is(operand, Object::Kind::uninitialized)) return {};
  JoinedType type{.kind = Kind::literal};
  if (operand.object) {
    type = joined_type_of_contents(store, operand.object);
    if (is(operand, Object::Kind::list) || is(operand, Object::Kind::dict))
      type.objects = {operand.object};
  } else if (store.is_opaque(operand)) {
    type.kind = Kind::opaque;
  } else if (operand.tensor != nullptr || operand.value.is_number()) {
    type.kind = Kind::leaf;
    type.leaf =
        expected_like(operand.tensor != nullptr ? operand.tensor->view->value : operand.value,
                      store.emitter().model());
    if (operand.tensor != nullptr) type.tensors = {operand.tensor};
  }
  type.identity = operand;
  return type;
}

JoinedType join(Store& store, const JoinedType& a, const JoinedType& b) {
  const bool is_same = a.identity && b.identity && is_identical(*a.identity, *b.identity);
  if (is_same && a.kind == Kind::literal) return a;
  JoinedType type;
  if (a.kind == Kind::broken || b.kind == Kind::broken) {
    type = {.kind = Kind::broken, .problem = a.kind == Kind::broken ? a.problem : b.problem};
  } else if (a.kind == Kind::opaque || b.kind == Kind::opaque) {
    type.kind = Kind::opaque;
  } else if (a.kind == Kind::absent || b.kind == Kind::absent) {
    return beside_nothing(a.kind == Kind::absent ? b : a);
  } else {
    type = join_structures(store, a, b);
  }
  if (is_same) type.identity = a.identity;
  if (type.kind == Kind::optional) return type;
  for (const JoinedType* each : {&a, &b}) {
    add_missing(type.tensors, each->tensors);
    add_missing(type.objects, each->objects);
  }
  return type;
}

JoinedType join_items(Store& store, const JoinedType& a, const JoinedType& b) {
  JoinedType type;
  std::vector<Reference*> tensors;
  for (const JoinedType* list : {&a, &b}) {
    for (JoinedType item : list->items) {
      tensors.insert(tensors.end(), item.tensors.begin(), item.tensors.end());
      item.tensors.clear();
      item = as_item(store, std::move(item));
      if (item.kind == Kind::literal)
        return broken(store, "a list of run-time length holds neither tensors nor numbers");
      type = type.kind == Kind::absent ? item : join(store, type, item);
    }
  }
  const bool is_real =
      type.leaf.kind == Value::Kind::tensor || type.leaf.kind <= Value::Kind::floating;
  if (type.kind > Kind::leaf || !is_real)
    return broken(store, "a list of run-time length can hold only real tensors, or numbers");
  add_missing(type.tensors, tensors);
  return type;
}

bool is_equivalent(const JoinedType& a, const JoinedType& b) {
  if (a.identity || b.identity)
    return a.identity && b.identity && is_identical(*a.identity, *b.identity);
  return a.kind == b.kind && a.leaf.shape == b.leaf.shape &&
         std::ranges::equal(a.items, b.items, is_equivalent);
}

}  // namespace opweave::core
