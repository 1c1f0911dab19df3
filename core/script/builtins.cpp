// Making containers, comparing values, and asking what a value is.
#include "core/script/builtins.hpp"

#include <algorithm>

#include "core/build/promotion.hpp"
#include "core/lower/invoke.hpp"

namespace opweave::core::script {
namespace {

// Past the last of c10::ScalarType.
constexpr int64_t scalar_type_count = 64;

Value negated(Interpreter& interpreter, const Value& value) {
  return invoke(interpreter.lowering, "operator::sym_not", {value});
}

const std::string& text_of(const Slot& slot) {
  if (slot.object) contents_of(slot);
  if (slot.value.kind() != Value::Kind::string)
    throw Declined("it has no ONNX form for these arguments");
  return slot.value.text();
}

DType dtype_of_tensor(const Interpreter& interpreter, const Slot& slot) {
  if (slot.object) contents_of(slot);
  if (slot.tensor == nullptr) throw Declined("it needs a tensor");
  return dtype_of(slot.tensor->view->value, interpreter.lowering.model);
}

Slot make_dict(Interpreter& interpreter, const Slots& keys_and_values) {
  Slot dict = make_object(interpreter, Object::Kind::dict);
  for (size_t i = 0; i + 1 < keys_and_values.size(); i += 2) {
    dict_builtins()
        .at("_set_item")
        .run(interpreter, {dict, keys_and_values[i], keys_and_values[i + 1]});
  }
  return dict;
}

Slot dict_of_pairs(Interpreter& interpreter, const Slots& in) {
  Slots flat;
  for (const Slot& pair : in.empty() ? Slots() : static_items(in[0]))
    std::ranges::copy(static_items(pair), std::back_inserter(flat));
  return make_dict(interpreter, flat);
}

Value is_same(Interpreter& interpreter, const Slot& a, const Slot& b) {
  for (const auto& [one, other] : {std::tie(a, b), std::tie(b, a)}) {
    if (one.object) contents_of(one);
    if (!is_identical(other, {})) continue;
    if (is(one, Object::Kind::optional))
      return negated(interpreter, contents_of(one).items[0].value);
    if (is_opaque(interpreter, one)) throw Declined("it is not known whether the value is None");
    return Value::boolean(is_identical(one, {}));
  }
  if (is_identical(a, b)) return Value::boolean(true);
  if (a.value.is_number() && b.value.is_number()) return equals(interpreter, a, b);
  const auto is_certain = [](const Slot& slot) {
    if (slot.object)
      return slot.object->twins.empty() && slot.object->kind != Object::Kind::optional;
    return slot.tensor == nullptr || slot.tensor->view->storage->group == nullptr;
  };
  if (is_certain(a) || is_certain(b)) {
    if (!is(a, Object::Kind::optional) && !is(b, Object::Kind::optional))
      return Value::boolean(false);
  }
  throw Declined("whether the two are one object depends on the run");
}

// `type` is as TorchScript prints it.
bool has_type(const Slot& slot, std::string_view type) {
  if (is(slot, Object::Kind::optional))
    throw Declined("whether the value is None depends on the run; test it with 'is None'");
  const size_t open = type.find('[');
  const std::string_view head = type.substr(0, open);
  const std::string_view inner =
      open == std::string_view::npos ? "" : type.substr(open + 1, type.size() - open - 2);
  if (head == "Optional") return is_identical(slot, {}) || has_type(slot, inner);
  if (head == "list" || head == "tuple")
    return is(slot, head == "list" ? Object::Kind::list : Object::Kind::tuple);
  if (head == "List" && is(slot, Object::Kind::list)) {
    if (static_items(slot).empty()) throw Declined("the type of an empty list is not known");
    return std::ranges::all_of(static_items(slot),
                               [&](const Slot& item) { return has_type(item, inner); });
  }
  if (slot.object) {
    contents_of(slot);
    if (open != std::string_view::npos && head != "List")
      throw Declined("it cannot test for " + std::string(type));
    return false;
  }
  if (slot.tensor != nullptr) return head == "Tensor";
  static const std::map<std::string_view, Value::Kind> kinds{
      {"NoneType", Value::Kind::none},
      {"bool", Value::Kind::boolean},
      {"int", Value::Kind::integer},
      {"float", Value::Kind::floating},
      {"complex", Value::Kind::complex_number},
      {"str", Value::Kind::string}};
  return kinds.contains(head) ? kinds.at(head) == slot.value.kind()
                              : head == "number" && slot.value.is_number();
}

Slot is_instance(Interpreter& interpreter, const Slots& in) {
  if (is_opaque(interpreter, in[0])) throw Declined("the type of the value is not known");
  const auto matches = [&](const Slot& type) { return has_type(in[0], text_of(type)); };
  return {Value::boolean(std::any_of(in.begin() + 1, in.end(), matches))};
}

// TorchScript holds a dtype as c10's number for it.
Slot dtype(Interpreter& interpreter, const Slots& in) {
  for (int64_t code = 0; code < scalar_type_count; ++code) {
    if (dtype_from_scalar_type(code) == dtype_of_tensor(interpreter, in[0]))
      return {Value::integer(code)};
  }
  throw Declined("the dtype of the tensor is not known");
}

Slot length(Interpreter& interpreter, const Slots& in) {
  if (in[0].tensor == nullptr) return {Value::integer(std::ssize(text_of(in[0])))};
  return {invoke(interpreter.lowering, "aten::size.int", {interpreter.read(in[0]), Size(0)})};
}

// A message of an exception needs no exact text, so what is not known is left open.
Slot format_text(Interpreter& interpreter, const Slots& in) {
  std::string text = text_of(in[0]);
  size_t at = 0;
  for (size_t i = 1; i < in.size() && (at = text.find("{}", at)) != std::string::npos; ++i) {
    const Value& value = in[i].value;
    if (!value.is_constant_int() && value.kind() != Value::Kind::string)
      return make_broken(interpreter, "the text '" + text + "' is not known while converting");
    const std::string part =
        value.is_constant_int() ? std::to_string(value.size().value()) : value.text();
    text.replace(at, 2, part);
    at += part.size();
  }
  return {Value::string(text)};
}

Slot raise_exception(Interpreter& interpreter, const Slots& in) {
  raise(interpreter, in[0].value.kind() == Value::Kind::string ? in[0].value.text() : "");
  return {};
}

Slot repeat(Interpreter& interpreter, const Slots& in) {
  return list_builtins().at("mul").run(interpreter, {in[1], in[0]});
}

}  // namespace

Value equals(Interpreter& interpreter, const Slot& a, const Slot& b) {
  Lowering& lowering = interpreter.lowering;
  if (a.tensor != nullptr || b.tensor != nullptr || is(a, Object::Kind::optional) ||
      is(b, Object::Kind::optional) || is(a, Object::Kind::dict)) {
    throw Declined("it can compare only numbers, strings, and lists of those");
  }
  if (a.value.is_number() && b.value.is_number())
    return invoke(lowering, "operator::eq", {a.value, b.value});
  if (!a.object && !b.object) return Value::boolean(a.value.same_as(b.value));
  const Slots& left = static_items(a.object ? a : b);
  const Slots& right = static_items(a.object ? b : a);
  Value all = Value::boolean(left.size() == right.size());
  for (size_t i = 0; i < left.size() && left.size() == right.size(); ++i) {
    all = invoke(lowering, "operator::and_", {all, equals(interpreter, left[i], right[i])});
  }
  return all;
}

Values values_within(const Slot& slot) {
  if (!slot.object && !slot.list)
    return {slot.tensor != nullptr ? slot.tensor->view->value : slot.value};
  if (slot.object && slot.object->contents.dynamic != nullptr)
    return {slot.object->contents.dynamic->view->value};
  Values values;
  for (const Slot& item : slot.object ? slot.object->contents.items : *slot.list) {
    std::ranges::copy(values_within(item), std::back_inserter(values));
  }
  return values;
}

const Builtins& other_builtins() {
  using In = const Slots&;
  using Kind = Object::Kind;
  static const Builtins builtins{
      {"DictConstruct", {make_dict, 0}},
      {"ListConstruct",
       {[](Interpreter& i, In in) { return make_object(i, Kind::list, {in}); }, 0}},
      {"RaiseException", {raise_exception, 1}},
      {"TupleConstruct",
       {[](Interpreter& i, In in) { return make_object(i, Kind::tuple, {in}); }, 0}},
      {"Uninitialized",
       {[](Interpreter& i, In /*in*/) { return make_object(i, Kind::uninitialized); }, 0}},
      {"__is__", {[](Interpreter& i, In in) { return Slot{is_same(i, in[0], in[1])}; }, 2}},
      {"__isnot__",
       {[](Interpreter& i, In in) { return Slot{negated(i, is_same(i, in[0], in[1]))}; }, 2}},
      {"add",
       {[](Interpreter& /*i*/, In in) {
          return Slot{Value::string(text_of(in[0]) + text_of(in[1]))};
        },
        2}},
      {"dict", {dict_of_pairs, 0}},
      {"dtype", {dtype, 1}},
      {"element_size",
       {[](Interpreter& i, In in) { return Slot{Size(bit_width(dtype_of_tensor(i, in[0])) / 8)}; },
        1}},
      {"eq", {[](Interpreter& i, In in) { return Slot{equals(i, in[0], in[1])}; }, 2}},
      {"format", {format_text, 1}},
      {"isinstance", {is_instance, 1}},
      {"len", {length, 1}},
      {"list", {[](Interpreter& i, In in) { return copy_list(i, in[0], in.back()); }, 1}},
      {"mul", {repeat, 2}},
      {"ne", {[](Interpreter& i, In in) { return Slot{negated(i, equals(i, in[0], in[1]))}; }, 2}},
      {"str",
       {[](Interpreter& i, In in) { return format_text(i, {{Value::string("{}")}, in[0]}); }, 1}},
      {"unchecked_cast",
       {[](Interpreter& /*i*/, In in) {
          return is(in[0], Kind::optional) ? contents_of(in[0]).items[1] : in[0];
        },
        1}},
  };
  return builtins;
}

}  // namespace opweave::core::script
