#include "core/script/form.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace opweave::core::script {
namespace {

using Kind = Form::Kind;

bool is_none(const Form& form) {
  return form.kind == Kind::literal && form.identity->value.is_none();
}

bool is_list(const Form& form) {
  return form.kind == Kind::dynamic_list ||
         (form.kind == Kind::container && form.container == Object::Kind::list);
}

template <class Keep>
void forget_sizes(Expected& type, const Keep& keep) {
  if (!type.shape) return;
  for (std::optional<Size>& size : *type.shape) {
    if (size && !keep(*size)) size.reset();
  }
}

// Any other symbol in the type of a sequence may stand for another size in each item.
Form as_item(Interpreter& interpreter, Form form) {
  const Sizes& sizes = interpreter.lowering.model.sizes;
  form.identity.reset();
  forget_sizes(form.type, [&](Size size) {
    return size.is_static() || sizes.only_from(size, Sizes::Origin::input);
  });
  return form;
}

Form item_of(Interpreter& interpreter, Reference* list) {
  Form item{.kind = Kind::leaf, .tensors = {list}};
  item.type = expected_like(list->view->value, interpreter.lowering.model);
  if (item.type.kind == Value::Kind::sequence) {
    item.type.kind = Value::Kind::tensor;
  } else {
    const DType dtype = item.type.dtype;
    const Value::Kind other = dtype == DType::boolean ? Value::Kind::boolean : Value::Kind::integer;
    item.type = {.kind = is_floating(dtype) ? Value::Kind::floating : other, .dtype = dtype};
  }
  return as_item(interpreter, std::move(item));
}

// On the other path there is only a filler, whose dynamic sizes are 0.
Form beside_nothing(Form form) {
  const bool is_constant =
      form.kind == Kind::literal || (form.identity && form.identity->value.is_constant_number());
  if (!is_constant) form.identity.reset();
  if (form.kind == Kind::dynamic_list) return form;
  forget_sizes(form.type, std::mem_fn(&Size::is_static));
  for (Form& item : form.items) item = beside_nothing(std::move(item));
  return form;
}

std::string describe(const Interpreter& interpreter, const Form& form) {
  if (form.kind == Kind::literal) return interpreter.lowering.describe(form.identity->value);
  if (form.kind == Kind::leaf) {
    return fmt::format("a {} of {}", form.type.kind < Value::Kind::tensor ? "number" : "tensor",
                       dtype_name(form.type.dtype));
  }
  if (form.container != Object::Kind::dict) return "a list or tuple";
  return "a dict with the keys " + interpreter.lowering.describe(form.keys);
}

Form broken(const Interpreter& interpreter, const std::string& problem) {
  const Step& step = interpreter.lowering.report.steps[interpreter.lowering.step];
  return {.kind = Kind::broken,
          .problem = fmt::format("in {} ({}), {}", step.op, step.location(), problem)};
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

Form value_of_optional(const Form& form) {
  if (is_none(form)) return {};
  return form.kind == Kind::optional ? form.items[0] : form;
}

Form join_structures(Interpreter& interpreter, const Form& a, const Form& b) {
  if (a.kind == Kind::optional || b.kind == Kind::optional || is_none(a) || is_none(b)) {
    return {.kind = Kind::optional,
            .items = {join(interpreter, value_of_optional(a), value_of_optional(b))}};
  }
  if (a.kind == Kind::leaf && b.kind == Kind::leaf && a.type.kind == b.type.kind &&
      a.type.dtype == b.type.dtype) {
    return {.kind = Kind::leaf, .type = join_types(a.type, b.type)};
  }
  if (a.kind == Kind::container && b.kind == Kind::container && a.container == b.container &&
      a.items.size() == b.items.size() && Value(a.keys).same_as(b.keys)) {
    Form joined{.kind = Kind::container, .container = a.container, .keys = a.keys};
    for (size_t i = 0; i < a.items.size(); ++i)
      joined.items.push_back(join(interpreter, a.items[i], b.items[i]));
    return joined;
  }
  if (is_list(a) && is_list(b)) {
    Form item = join_items(interpreter, a, b);
    if (item.kind == Kind::broken || item.kind == Kind::opaque) return item;
    return {
        .kind = Kind::dynamic_list, .container = Object::Kind::list, .items = {std::move(item)}};
  }
  return broken(interpreter, fmt::format("a value is {} on one path, and {} on another",
                                         describe(interpreter, a), describe(interpreter, b)));
}

template <class T>
void add_missing(std::vector<T>& all, const std::vector<T>& more) {
  std::set<T> known(all.begin(), all.end());
  std::ranges::copy_if(more, std::back_inserter(all),
                       [&](const T& each) { return known.insert(each).second; });
}

}  // namespace

Form form_of_contents(Interpreter& interpreter, const ObjectPointer& object) {
  const Contents& contents = object->contents;
  if (!contents.problem.empty()) return {.kind = Kind::broken, .problem = contents.problem};
  if (is_opaque(interpreter, {.object = object})) return {.kind = Kind::opaque};
  if (object->kind == Object::Kind::optional)
    return {.kind = Kind::optional, .items = {form_of(interpreter, contents.items[1])}};
  Form form{.kind = Kind::container, .container = object->kind, .keys = contents.keys};
  for (const Slot& item : contents.items) form.items.push_back(form_of(interpreter, item));
  if (contents.dynamic != nullptr) {
    form.kind = Kind::dynamic_list;
    form.items = {item_of(interpreter, contents.dynamic)};
  }
  return form;
}

Form form_of(Interpreter& interpreter, const Slot& slot) {
  if (is(slot, Object::Kind::uninitialized)) return {};
  Form form{.kind = Kind::literal};
  if (slot.object) {
    form = form_of_contents(interpreter, slot.object);
    if (is(slot, Object::Kind::list) || is(slot, Object::Kind::dict)) form.objects = {slot.object};
  } else if (is_opaque(interpreter, slot)) {
    form.kind = Kind::opaque;
  } else if (slot.tensor != nullptr || slot.value.is_number()) {
    form.kind = Kind::leaf;
    form.type = expected_like(slot.tensor != nullptr ? slot.tensor->view->value : slot.value,
                              interpreter.lowering.model);
    if (slot.tensor != nullptr) form.tensors = {slot.tensor};
  }
  form.identity = slot;
  return form;
}

Form join(Interpreter& interpreter, const Form& a, const Form& b) {
  const bool is_same = a.identity && b.identity && is_identical(*a.identity, *b.identity);
  if (is_same && a.kind == Kind::literal) return a;
  Form joined;
  if (a.kind == Kind::broken || b.kind == Kind::broken) {
    joined = {.kind = Kind::broken, .problem = a.kind == Kind::broken ? a.problem : b.problem};
  } else if (a.kind == Kind::opaque || b.kind == Kind::opaque) {
    joined.kind = Kind::opaque;
  } else if (a.kind == Kind::absent || b.kind == Kind::absent) {
    return beside_nothing(a.kind == Kind::absent ? b : a);
  } else {
    joined = join_structures(interpreter, a, b);
  }
  if (is_same) joined.identity = a.identity;
  if (joined.kind == Kind::optional) return joined;
  for (const Form* each : {&a, &b}) {
    add_missing(joined.tensors, each->tensors);
    add_missing(joined.objects, each->objects);
  }
  return joined;
}

Form join_items(Interpreter& interpreter, const Form& a, const Form& b) {
  Form joined;
  std::vector<Reference*> tensors;
  for (const Form* list : {&a, &b}) {
    for (Form item : list->items) {
      tensors.insert(tensors.end(), item.tensors.begin(), item.tensors.end());
      item.tensors.clear();
      item = as_item(interpreter, std::move(item));
      if (item.kind == Kind::literal)
        return broken(interpreter, "a list of run-time length holds neither tensors nor numbers");
      joined = joined.kind == Kind::absent ? item : join(interpreter, joined, item);
    }
  }
  const bool is_real =
      joined.type.kind == Value::Kind::tensor || joined.type.kind <= Value::Kind::floating;
  if (joined.kind > Kind::leaf || !is_real)
    return broken(interpreter, "a list of run-time length can hold only real tensors, or numbers");
  add_missing(joined.tensors, tensors);
  return joined;
}

bool is_equivalent(const Form& a, const Form& b) {
  if (a.identity || b.identity)
    return a.identity && b.identity && is_identical(*a.identity, *b.identity);
  return a.kind == b.kind && a.type.shape == b.type.shape &&
         std::ranges::equal(a.items, b.items, is_equivalent);
}

}  // namespace opweave::core::script
