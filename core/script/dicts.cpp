// Dicts with constant keys. Objects of scripted classes are such dicts too.
#include <algorithm>

#include "core/script/builtins.hpp"

namespace opweave::core::script {
namespace {

std::optional<int64_t> find(const Operand& dict, const Operand& key) {
  if (key.object) contents_of(key);  // A key that differs between paths says so itself.
  if (!key.value.is_constant_number() && key.value.kind() != Value::Kind::string) {
    throw Declined("a dict's key must be known while converting");
  }
  const Values& keys = contents_of(dict).keys;
  const auto found =
      std::ranges::find_if(keys, [&](const Value& each) { return each.same_as(key.value); });
  return found == keys.end() ? std::nullopt : std::optional(found - keys.begin());
}

Operand get_item(Session& session, const Operands& in) {
  if (const auto at = find(in[0], in[1])) return contents_of(in[0]).items[*at];
  throw Declined("the dict has no key " + format(in[1].value, session.model()));
}

Operand get(Session& session, const Operands& in) {
  if (find(in[0], in[1])) return get_item(session, in);
  return in.size() > 2 ? in[2] : Operand();
}

Operand set_item(Session& session, const Operands& in) {
  const auto at = find(in[0], in[1]);
  Contents& dict = session.store().change(in[0].object);
  if (at) {
    dict.items[*at] = in[2];
  } else {
    dict.keys.push_back(in[1].value);
    dict.items.push_back(in[2]);
  }
  return {};
}

Operand set_default(Session& session, const Operands& in) {
  if (!find(in[0], in[1])) set_item(session, in);
  return get_item(session, in);
}

Operand pop(Session& session, const Operands& in) {
  Operand item = in.size() > 2 ? get(session, in) : get_item(session, in);
  if (const auto at = find(in[0], in[1])) {
    Contents& dict = session.store().change(in[0].object);
    dict.keys.erase(dict.keys.begin() + *at);
    dict.items.erase(dict.items.begin() + *at);
  }
  return item;
}

Operand update(Session& session, const Operands& in) {
  const Contents other = contents_of(in[1]);
  for (size_t i = 0; i < other.keys.size(); ++i)
    set_item(session, {in[0], {other.keys[i]}, other.items[i]});
  return {};
}

Operand copy(Session& session, const Operands& in) {
  return session.store().make_object(Object::Kind::dict, contents_of(in[0]));
}

Operand keys(Session& session, const Operands& in) {
  return copy_list(session, session.store().hold(contents_of(in[0]).keys));
}

Operand values(Session& session, const Operands& in) {
  return session.store().make_object(Object::Kind::list, {.items = contents_of(in[0]).items});
}

Operand items(Session& session, const Operands& in) {
  const Contents& dict = contents_of(in[0]);
  Operands pairs;
  for (size_t i = 0; i < dict.keys.size(); ++i) {
    pairs.push_back(session.store().make_object(Object::Kind::tuple,
                                                {.items = {{dict.keys[i]}, dict.items[i]}}));
  }
  return session.store().make_object(Object::Kind::list, {.items = std::move(pairs)});
}

Operand contains(Session& /*session*/, const Operands& in) {
  return {Value::boolean(find(in[0], in[1]).has_value())};
}

Operand length(Session& /*session*/, const Operands& in) {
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
