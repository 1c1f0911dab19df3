// Dicts with constant keys. Objects of scripted classes are such dicts too.
#include <algorithm>

#include "core/script/builtins.hpp"

namespace opweave::core::script {
namespace {

std::optional<int64_t> find(const Slot& dict, const Slot& key) {
  if (key.object) contents_of(key);  // A key that differs between paths says so itself.
  if (!key.value.is_constant_number() && key.value.kind() != Value::Kind::string) {
    throw Declined("a dict's key must be known while converting");
  }
  const Values& keys = contents_of(dict).keys;
  const auto found =
      std::ranges::find_if(keys, [&](const Value& each) { return each.same_as(key.value); });
  return found == keys.end() ? std::nullopt : std::optional(found - keys.begin());
}

Slot get_item(Interpreter& interpreter, const Slots& in) {
  if (const auto at = find(in[0], in[1])) return contents_of(in[0]).items[*at];
  throw Declined("the dict has no key " + interpreter.lowering.describe(in[1].value));
}

Slot get(Interpreter& interpreter, const Slots& in) {
  if (find(in[0], in[1])) return get_item(interpreter, in);
  return in.size() > 2 ? in[2] : Slot();
}

Slot set_item(Interpreter& interpreter, const Slots& in) {
  const auto at = find(in[0], in[1]);
  Contents& dict = change(interpreter, in[0].object);
  if (at) {
    dict.items[*at] = in[2];
  } else {
    dict.keys.push_back(in[1].value);
    dict.items.push_back(in[2]);
  }
  return {};
}

Slot set_default(Interpreter& interpreter, const Slots& in) {
  if (!find(in[0], in[1])) set_item(interpreter, in);
  return get_item(interpreter, in);
}

Slot pop(Interpreter& interpreter, const Slots& in) {
  Slot item = in.size() > 2 ? get(interpreter, in) : get_item(interpreter, in);
  if (const auto at = find(in[0], in[1])) {
    Contents& dict = change(interpreter, in[0].object);
    dict.keys.erase(dict.keys.begin() + *at);
    dict.items.erase(dict.items.begin() + *at);
  }
  return item;
}

Slot update(Interpreter& interpreter, const Slots& in) {
  const Contents other = contents_of(in[1]);
  for (size_t i = 0; i < other.keys.size(); ++i)
    set_item(interpreter, {in[0], {other.keys[i]}, other.items[i]});
  return {};
}

Slot clear(Interpreter& interpreter, const Slots& in) {
  change(interpreter, in[0].object) = {};
  return {};
}

Slot copy(Interpreter& interpreter, const Slots& in) {
  return make_object(interpreter, Object::Kind::dict, contents_of(in[0]));
}

Slot keys(Interpreter& interpreter, const Slots& in) {
  return copy_list(interpreter, interpreter.hold(contents_of(in[0]).keys));
}

Slot values(Interpreter& interpreter, const Slots& in) {
  return make_object(interpreter, Object::Kind::list, {.items = contents_of(in[0]).items});
}

Slot items(Interpreter& interpreter, const Slots& in) {
  const Contents& dict = contents_of(in[0]);
  Slots pairs;
  for (size_t i = 0; i < dict.keys.size(); ++i) {
    pairs.push_back(
        make_object(interpreter, Object::Kind::tuple, {.items = {{dict.keys[i]}, dict.items[i]}}));
  }
  return make_object(interpreter, Object::Kind::list, {.items = std::move(pairs)});
}

Slot contains(Interpreter& /*interpreter*/, const Slots& in) {
  return {Value::boolean(find(in[0], in[1]).has_value())};
}

Slot length(Interpreter& /*interpreter*/, const Slots& in) {
  return {Value::integer(std::ssize(contents_of(in[0]).keys))};
}

}  // namespace

const Builtins& dict_builtins() {
  static const Builtins builtins{
      {"Delete", {pop, 2, true}},
      {"__contains__", {contains, 2}},
      {"__getitem__", {get_item, 2}},
      {"_set_item", {set_item, 3, true}},
      {"clear", {clear, 1, true}},
      {"copy", {copy, 1}},
      {"dict", {copy, 1}},
      {"get", {get, 2}},
      {"items", {items, 1}},
      {"keys", {keys, 1}},
      {"len", {length, 1}},
      {"pop", {pop, 2, true}},
      {"setdefault", {set_default, 3, true}},
      {"update", {update, 2, true}},
      {"values", {values, 1}},
  };
  return builtins;
}

}  // namespace opweave::core::script
