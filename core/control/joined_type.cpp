#include "core/control/joined_type.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace opweave::core {
namespace {

using Kind = JoinedType::Kind;

bool is_none(const JoinedType& joined) {
  return joined.kind == Kind::literal && joined.identity->value.is_none();
}

bool is_list(const JoinedType& joined) {
  return joined.kind == Kind::dynamic_list ||
         (joined.kind == Kind::container && joined.container == Object::Kind::list);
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
  item.type = expected_like(list->view->value, store.emitter().model());
  if (item.type.kind == Value::Kind::sequence) {
    item.type.kind = Value::Kind::tensor;
  } else {
    const DType dtype = item.type.dtype;
    const Value::Kind other = dtype == DType::boolean ? Value::Kind::boolean : Value::Kind::integer;
    item.type = {.kind = is_floating(dtype) ? Value::Kind::floating : other, .dtype = dtype};
  }
  return as_item(store, std::move(item));
}

// On the other path there is only a filler, whose dynamic sizes are 0.
JoinedType beside_nothing(JoinedType joined) {
  const bool is_constant = joined.kind == Kind::literal ||
                           (joined.identity && joined.identity->value.is_constant_number());
  if (!is_constant) joined.identity.reset();
  if (joined.kind == Kind::dynamic_list) return joined;
  forget_sizes(joined.type, std::mem_fn(&Size::is_static));
  for (JoinedType& item : joined.items) item = beside_nothing(std::move(item));
  return joined;
}

std::string describe(Store& store, const JoinedType& joined) {
  if (joined.kind == Kind::literal) return store.emitter().describe(joined.identity->value);
  if (joined.kind == Kind::leaf) {
    return fmt::format("a {} of {}", joined.type.kind < Value::Kind::tensor ? "number" : "tensor",
                       dtype_name(joined.type.dtype));
  }
  if (joined.container != Object::Kind::dict) return "a list or tuple";
  return "a dict with the keys " + store.emitter().describe(joined.keys);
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

JoinedType value_of_optional(const JoinedType& joined) {
  if (is_none(joined)) return {};
  return joined.kind == Kind::optional ? joined.items[0] : joined;
}

JoinedType join_structures(Store& store, const JoinedType& a, const JoinedType& b) {
  if (a.kind == Kind::optional || b.kind == Kind::optional || is_none(a) || is_none(b)) {
    return {.kind = Kind::optional,
            .items = {join(store, value_of_optional(a), value_of_optional(b))}};
  }
  if (a.kind == Kind::leaf && b.kind == Kind::leaf && a.type.kind == b.type.kind &&
      a.type.dtype == b.type.dtype) {
    return {.kind = Kind::leaf, .type = join_types(a.type, b.type)};
  }
  if (a.kind == Kind::container && b.kind == Kind::container && a.container == b.container &&
      a.items.size() == b.items.size() && Value(a.keys).same_as(b.keys)) {
    JoinedType joined{.kind = Kind::container, .container = a.container, .keys = a.keys};
    for (size_t i = 0; i < a.items.size(); ++i)
      joined.items.push_back(join(store, a.items[i], b.items[i]));
    return joined;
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

JoinedType as_item(Store& store, JoinedType joined) {
  const Sizes& sizes = store.emitter().model().sizes;
  joined.identity.reset();
  forget_sizes(joined.type, [&](Size size) {
    return size.is_static() || sizes.only_from(size, Sizes::Origin::input);
  });
  return joined;
}

JoinedType joined_type_of_contents(Store& store, const ObjectPointer& object) {
  const Contents& contents = object->contents;
  if (!contents.problem.empty()) return {.kind = Kind::broken, .problem = contents.problem};
  if (store.is_opaque({.object = object})) return {.kind = Kind::opaque};
  if (object->kind == Object::Kind::optional)
    return {.kind = Kind::optional, .items = {joined_type_of(store, contents.items[1])}};
  JoinedType joined{.kind = Kind::container, .container = object->kind, .keys = contents.keys};
  for (const Operand& item : contents.items) joined.items.push_back(joined_type_of(store, item));
  if (contents.dynamic != nullptr) {
    joined.kind = Kind::dynamic_list;
    joined.items = {item_of(store, contents.dynamic)};
  }
  return joined;
}

JoinedType joined_type_of(Store& store, const Operand& operand) {
  if (is(operand, Object::Kind::uninitialized)) return {};
  JoinedType joined{.kind = Kind::literal};
  if (operand.object) {
    joined = joined_type_of_contents(store, operand.object);
    if (is(operand, Object::Kind::list) || is(operand, Object::Kind::dict))
      joined.objects = {operand.object};
  } else if (store.is_opaque(operand)) {
    joined.kind = Kind::opaque;
  } else if (operand.tensor != nullptr || operand.value.is_number()) {
    joined.kind = Kind::leaf;
    joined.type =
        expected_like(operand.tensor != nullptr ? operand.tensor->view->value : operand.value,
                      store.emitter().model());
    if (operand.tensor != nullptr) joined.tensors = {operand.tensor};
  }
  joined.identity = operand;
  return joined;
}

JoinedType join(Store& store, const JoinedType& a, const JoinedType& b) {
  const bool is_same = a.identity && b.identity && is_identical(*a.identity, *b.identity);
  if (is_same && a.kind == Kind::literal) return a;
  JoinedType joined;
  if (a.kind == Kind::broken || b.kind == Kind::broken) {
    joined = {.kind = Kind::broken, .problem = a.kind == Kind::broken ? a.problem : b.problem};
  } else if (a.kind == Kind::opaque || b.kind == Kind::opaque) {
    joined.kind = Kind::opaque;
  } else if (a.kind == Kind::absent || b.kind == Kind::absent) {
    return beside_nothing(a.kind == Kind::absent ? b : a);
  } else {
    joined = join_structures(store, a, b);
  }
  if (is_same) joined.identity = a.identity;
  if (joined.kind == Kind::optional) return joined;
  for (const JoinedType* each : {&a, &b}) {
    add_missing(joined.tensors, each->tensors);
    add_missing(joined.objects, each->objects);
  }
  return joined;
}

JoinedType join_items(Store& store, const JoinedType& a, const JoinedType& b) {
  JoinedType joined;
  std::vector<Reference*> tensors;
  for (const JoinedType* list : {&a, &b}) {
    for (JoinedType item : list->items) {
      tensors.insert(tensors.end(), item.tensors.begin(), item.tensors.end());
      item.tensors.clear();
      item = as_item(store, std::move(item));
      if (item.kind == Kind::literal)
        return broken(store, "a list of run-time length holds neither tensors nor numbers");
      joined = joined.kind == Kind::absent ? item : join(store, joined, item);
    }
  }
  const bool is_real =
      joined.type.kind == Value::Kind::tensor || joined.type.kind <= Value::Kind::floating;
  if (joined.kind > Kind::leaf || !is_real)
    return broken(store, "a list of run-time length can hold only real tensors, or numbers");
  add_missing(joined.tensors, tensors);
  return joined;
}

bool is_equivalent(const JoinedType& a, const JoinedType& b) {
  if (a.identity || b.identity)
    return a.identity && b.identity && is_identical(*a.identity, *b.identity);
  return a.kind == b.kind && a.type.shape == b.type.shape &&
         std::ranges::equal(a.items, b.items, is_equivalent);
}

}  // namespace opweave::core
