// Making containers, comparing values, and asking what a value is.
#include "core/script/builtins.hpp"

#include <algorithm>

#include "core/build/promotion.hpp"

namespace opweave::core::script {
namespace {

// Past the last of c10::ScalarType.
constexpr int64_t scalar_type_count = 64;

Value negated(Session& session, const Value& value) {
  return session.compute("operator::sym_not", {value});
}

const std::string& text_of(const Operand& operand) {
  if (operand.object) contents_of(operand);
  if (operand.value.kind() != Value::Kind::string)
    throw Declined("it has no ONNX form for these arguments");
  return operand.value.text();
}

DType dtype_of_tensor(const Session& session, const Operand& operand) {
  if (operand.object) contents_of(operand);
  if (operand.tensor == nullptr) throw Declined("it needs a tensor");
  return dtype_of(operand.tensor->view->value, session.model());
}

Operand make(Object::Kind kind, Session& session, const Operands& items) {
  return session.store().make_object(kind, {items});
}

Operand make_dict(Session& session, const Operands& keys_and_values) {
  Operand dict = session.store().make_object(Object::Kind::dict);
  for (size_t i = 0; i + 1 < keys_and_values.size(); i += 2) {
    dict_builtins()
        .at("_set_item")
        .run(session, {dict, keys_and_values[i], keys_and_values[i + 1]});
  }
  return dict;
}

Operand dict_of_pairs(Session& session, const Operands& in) {
  Operands flat;
  for (const Operand& pair : in.empty() ? Operands() : static_items(in[0]))
    std::ranges::copy(static_items(pair), std::back_inserter(flat));
  return make_dict(session, flat);
}

Value is_same(Session& session, const Operand& a, const Operand& b) {
  for (const auto& [one, other] : {std::tie(a, b), std::tie(b, a)}) {
    if (one.object) contents_of(one);
    if (!is_identical(other, {})) continue;
    if (is(one, Object::Kind::optional)) return negated(session, contents_of(one).items[0].value);
    if (session.store().is_opaque(one)) throw Declined("it is not known whether the value is None");
    return Value::boolean(is_identical(one, {}));
  }
  if (is_identical(a, b)) return Value::boolean(true);
  if (a.value.is_number() && b.value.is_number()) return equals(session, a, b);
  const auto is_certain = [](const Operand& operand) {
    if (operand.object)
      return operand.object->twins.empty() && operand.object->kind != Object::Kind::optional;
    return operand.tensor == nullptr || operand.tensor->view->storage->group == nullptr;
  };
  if (is_certain(a) || is_certain(b)) {
    if (!is(a, Object::Kind::optional) && !is(b, Object::Kind::optional))
      return Value::boolean(false);
  }
  throw Declined("whether the two are one object depends on the run");
}

template <auto test, bool is_negated>
Operand compare(Session& session, const Operands& in) {
  const Value holds = test(session, in[0], in[1]);
  return {is_negated ? negated(session, holds) : holds};
}

// `type` is as TorchScript prints it.
bool has_type(const Operand& operand, std::string_view type) {
  if (is(operand, Object::Kind::optional))
    throw Declined("whether the value is None depends on the run; test it with 'is None'");
  const size_t open = type.find('[');
  const std::string_view head = type.substr(0, open);
  const std::string_view inner =
      open == std::string_view::npos ? "" : type.substr(open + 1, type.size() - open - 2);
  if (head == "Optional") return is_identical(operand, {}) || has_type(operand, inner);
  if (head == "list" || head == "tuple")
    return is(operand, head == "list" ? Object::Kind::list : Object::Kind::tuple);
  if (head == "List" && is(operand, Object::Kind::list)) {
    if (static_items(operand).empty()) throw Declined("the type of an empty list is not known");
    return std::ranges::all_of(static_items(operand),
                               [&](const Operand& item) { return has_type(item, inner); });
  }
  if (operand.object) {
    contents_of(operand);
    if (open != std::string_view::npos && head != "List")
      throw Declined("it cannot test for " + std::string(type));
    return false;
  }
  if (operand.tensor != nullptr) return head == "Tensor";
  static const std::map<std::string_view, Value::Kind> kinds{
      {"NoneType", Value::Kind::none},
      {"bool", Value::Kind::boolean},
      {"int", Value::Kind::integer},
      {"float", Value::Kind::floating},
      {"complex", Value::Kind::complex_number},
      {"str", Value::Kind::string}};
  return kinds.contains(head) ? kinds.at(head) == operand.value.kind()
                              : head == "number" && operand.value.is_number();
}

Operand is_instance(Session& session, const Operands& in) {
  if (session.store().is_opaque(in[0])) throw Declined("the type of the value is not known");
  const auto matches = [&](const Operand& type) { return has_type(in[0], text_of(type)); };
  return {Value::boolean(std::any_of(in.begin() + 1, in.end(), matches))};
}

// TorchScript holds a dtype as c10's number for it.
Operand dtype(Session& session, const Operands& in) {
  for (int64_t code = 0; code < scalar_type_count; ++code) {
    if (dtype_from_scalar_type(code) == dtype_of_tensor(session, in[0]))
      return {Value::integer(code)};
  }
  throw Declined("the dtype of the tensor is not known");
}

Operand length(Session& session, const Operands& in) {
  if (in[0].tensor == nullptr) return {Value::integer(std::ssize(text_of(in[0])))};
  return {session.compute("aten::size.int", {session.store().read(in[0]), Size(0)})};
}

// A message of an exception needs no exact text, so what is not known is left open.
Operand format_text(Session& session, const Operands& in) {
  std::string text = text_of(in[0]);
  size_t at = 0;
  for (size_t i = 1; i < in.size() && (at = text.find("{}", at)) != std::string::npos; ++i) {
    const Value& value = in[i].value;
    if (!value.is_constant_int() && value.kind() != Value::Kind::string)
      return session.store().make_broken("the text '" + text + "' is not known while converting");
    const std::string part =
        value.is_constant_int() ? std::to_string(value.size().value()) : value.text();
    text.replace(at, 2, part);
    at += part.size();
  }
  return {Value::string(text)};
}

Operand raise_exception(Session& session, const Operands& in) {
  session.raise(in[0].value.kind() == Value::Kind::string ? in[0].value.text() : "");
  return {};
}

Operand repeat(Session& session, const Operands& in) {
  return list_builtins().at("mul").run(session, {in[1], in[0]});
}

Operand concatenate(Session& /*session*/, const Operands& in) {
  return {Value::string(text_of(in[0]) + text_of(in[1]))};
}

Operand item_size(Session& session, const Operands& in) {
  return {Size(bit_width(dtype_of_tensor(session, in[0])) / 8)};
}

Operand to_text(Session& session, const Operands& in) {
  return format_text(session, {{Value::string("{}")}, in[0]});
}

Operand unwrap(Session& /*session*/, const Operands& in) {
  return is(in[0], Object::Kind::optional) ? contents_of(in[0]).items[1] : in[0];
}

}  // namespace

Value equals(Session& session, const Operand& a, const Operand& b) {
  if (a.tensor != nullptr || b.tensor != nullptr || is(a, Object::Kind::optional) ||
      is(b, Object::Kind::optional) || is(a, Object::Kind::dict)) {
    throw Declined("it can compare only numbers, strings, and lists of those");
  }
  if (a.value.is_number() && b.value.is_number())
    return session.compute("operator::eq", {a.value, b.value});
  if (!a.object && !b.object) return Value::boolean(a.value.same_as(b.value));
  const Operands& left = static_items(a.object ? a : b);
  const Operands& right = static_items(a.object ? b : a);
  Value all = Value::boolean(left.size() == right.size());
  for (size_t i = 0; i < left.size() && left.size() == right.size(); ++i) {
    all = session.compute("operator::and_", {all, equals(session, left[i], right[i])});
  }
  return all;
}

const Builtins& other_builtins() {
  using In = const Operands&;
  using Kind = Object::Kind;
  static const Builtins builtins{
      {"DictConstruct", {make_dict, 0}},
      {"ListConstruct", {std::bind_front(make, Kind::list), 0}},
      {"RaiseException", {raise_exception, 1}},
      {"TupleConstruct", {std::bind_front(make, Kind::tuple), 0}},
      {"Uninitialized", {std::bind_front(make, Kind::uninitialized), 0}},
      {"__is__", {compare<is_same, false>, 2}},
      {"__isnot__", {compare<is_same, true>, 2}},
      {"add", {concatenate, 2}},
      {"dict", {dict_of_pairs, 0}},
      {"dtype", {dtype, 1}},
      {"element_size", {item_size, 1}},
      {"eq", {compare<equals, false>, 2}},
      {"format", {format_text, 1}},
      {"isinstance", {is_instance, 1}},
      {"len", {length, 1}},
      {"list", {[](Session& session, In in) { return copy_list(session, in[0], in.back()); }, 1}},
      {"mul", {repeat, 2}},
      {"ne", {compare<equals, true>, 2}},
      {"str", {to_text, 1}},
      {"unchecked_cast", {unwrap, 1}},
  };
  return builtins;
}

}  // namespace opweave::core::script
