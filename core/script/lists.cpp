// Lists and tuples. A list keeps its items apart for as long as its length and the indices are
// known.
#include <fmt/format.h>

#include <algorithm>

#include "core/emit/conversions.hpp"
#include "core/script/builtins.hpp"

namespace opweave::core::script {
namespace {

constexpr int64_t longest_list = int64_t{1} << 20;

Operand make_list(Session& session, Operands items) {
  return session.store().make_object(Object::Kind::list, {.items = std::move(items)});
}

bool is_static(const Operand& list) { return contents_of(list).dynamic == nullptr; }

Size to_size(const Operand& operand) {
  if (operand.value.kind() != Value::Kind::integer) throw Declined("it needs an int");
  return operand.value.size();
}

Value read_dynamic(Session& session, const Operand& list) {
  return session.store().read({.tensor = contents_of(list).dynamic});
}

Size length(Session& session, const Operand& list) {
  if (is_static(list)) return std::ssize(static_items(list));
  return session.compute("prim::list_length", {read_dynamic(session, list)}).size();
}

// Nothing unless both the length and the index are known.
std::optional<int64_t> position(const Operand& list, const Operand& index) {
  if (!is_static(list) || !to_size(index).is_static()) return std::nullopt;
  const int64_t count = std::ssize(static_items(list));
  const int64_t at = to_size(index).value();
  if (at < -count || at >= count)
    throw Declined(fmt::format("a list of {} items has no item {}", count, at));
  return at < 0 ? at + count : at;
}

/// A list as a sequence or a vector, with room for the items of another.
class DynamicList {
 public:
  DynamicList(Session& session, const Operand& list, const Operand& other)
      : session_(session),
        item_(join_items(session.store(), joined_type_of(session.store(), list),
                         joined_type_of(session.store(), other))),
        type_(list_type(item_)),
        value_(packed(list)) {}

  Value packed(const Operand& list) const {
    return pack_list(session_.store(), contents_of(list), item_);
  }

  /// Replaces the list by the result of an op that takes it first.
  DynamicList& apply(std::string_view op, Values arguments) {
    arguments.insert(arguments.begin(), value_);
    value_ = session_.compute(op, std::move(arguments));
    if (type_.kind == Value::Kind::sequence)
      value_ = with_type(session_.store(), value_.tensor(), type_);
    return *this;
  }

  Operand item(Size index) const {
    const Value item = session_.compute("prim::list_item", {value_, index});
    if (item.is_number()) return {item};
    return {.tensor = session_.store().hold_entangled(
                with_type(session_.store(), item.tensor(), item_.leaf), item_.tensors)};
  }

  Contents contents() const {
    return {.dynamic = session_.store().hold_entangled(value_, item_.tensors)};
  }

 private:
  Session& session_;
  JoinedType item_;
  Expected type_;
  Value value_;
};

Operand get_item(Session& session, const Operands& in) {
  if (const auto at = position(in[0], in[1])) return static_items(in[0])[*at];
  return DynamicList(session, in[0], in[0]).item(to_size(in[1]));
}

Operand erase(Session& session, const Operands& in) {
  if (const auto at = position(in[0], in[1])) {
    Operands& items = session.store().change(in[0].object).items;
    items.erase(items.begin() + *at);
  } else {
    session.store().change(in[0].object) =
        DynamicList(session, in[0], in[0]).apply("prim::list_erase", {in[1].value}).contents();
  }
  return {};
}

Operand pop(Session& session, const Operands& in) {
  Operand item = get_item(session, in);
  erase(session, in);
  return item;
}

// An index of None appends.
Operand insert(Session& session, const Operands& in) {
  const Value& index = in[1].value;
  if (is_static(in[0]) && (index.is_none() || index.is_constant_int())) {
    Operands& items = session.store().change(in[0].object).items;
    const int64_t count = std::ssize(items);
    const int64_t at = index.is_none() ? count : std::clamp(index.size().value(), -count, count);
    items.insert(items.begin() + (at < 0 ? at + count : at), in[2]);
  } else {
    DynamicList list(session, in[0], make_list(session, {in[2]}));
    session.store().change(in[0].object) =
        list.apply("prim::list_insert", {index, session.store().read(in[2])}).contents();
  }
  return in[0];
}

Operand append(Session& session, const Operands& in) { return insert(session, {in[0], {}, in[1]}); }

Operand set_item(Session& session, const Operands& in) {
  if (const auto at = position(in[0], in[1])) {
    session.store().change(in[0].object).items[*at] = in[2];
    return in[0];
  }
  Sizes& sizes = session.sizes();
  Size at = to_size(in[1]);
  if (sizes.range(at).lowest < 0) at = sizes.modulo(at, length(session, in[0]));
  DynamicList list(session, in[0], make_list(session, {in[2]}));
  list.apply("prim::list_insert", {at, session.store().read(in[2])})
      .apply("prim::list_erase", {sizes.add(at, 1)});
  session.store().change(in[0].object) = list.contents();
  return in[0];
}

Operand extend(Session& session, const Operands& in) {
  if (is_static(in[1])) {
    for (const Operand& item : Operands(static_items(in[1]))) append(session, {in[0], item});
  } else if (is_static(in[0]) && static_items(in[0]).empty()) {
    session.store().change(in[0].object) = contents_of(in[1]);
  } else {
    DynamicList list(session, in[0], in[1]);
    list.apply("prim::list_extend", {list.packed(in[1]), Size(0), length(session, in[1]), Size(1)});
    session.store().change(in[0].object) = list.contents();
  }
  return in[0];
}

Operand concatenate(Session& session, const Operands& in) {
  return extend(session, {copy_list(session, in[0]), in[1]});
}

Operand slice(Session& session, const Operands& in) {
  Sizes& sizes = session.sizes();
  if (!in[3].value.is_constant_int() || to_size(in[3]) == 0)
    throw Declined("the step must be a constant");
  const int64_t step = to_size(in[3]).value();
  const Size count = length(session, in[0]);
  const Size lowest = step > 0 ? 0 : -1;
  const Size highest = sizes.add(count, lowest);
  const auto bound = [&](const Operand& given, Size otherwise) {
    if (given.value.is_none() || to_size(given) == Range().highest) return otherwise;
    const Size negative = sizes.max(sizes.min(to_size(given), 0), -1);
    const Size wrapped = sizes.subtract(to_size(given), sizes.multiply(negative, count));
    return sizes.min(sizes.max(wrapped, lowest), highest);
  };
  const Size start = bound(in[1], step > 0 ? lowest : highest);
  const Size stop = bound(in[2], step > 0 ? highest : lowest);
  const Size taken = sizes.max(sizes.ceil_divide(sizes.subtract(stop, start), step), 0);
  Operand result = make_list(session, {});
  if (is_static(in[0]) && start.is_static() && taken.is_static()) {
    for (int64_t i = 0; i < taken.value(); ++i)
      result.object->contents.items.push_back(static_items(in[0])[start.value() + i * step]);
    return result;
  }
  DynamicList list(session, result, in[0]);
  result.object->contents =
      list.apply("prim::list_extend", {list.packed(in[0]), start, taken, Size(step)}).contents();
  return result;
}

Operand reverse(Session& session, const Operands& in) {
  session.store().change(in[0].object) = contents_of(slice(session, {in[0], {}, {}, {Size(-1)}}));
  return {};
}

Operand repeat(Session& session, const Operands& in) {
  const Operands& once = static_items(in[0]);
  if (!in[1].value.is_constant_int()) {
    if (once.size() != 1 || once[0].tensor == nullptr)
      throw Declined("only a list of one tensor can be repeated a run-time number of times");
    const Size count = session.sizes().max(to_size(in[1]), 0);
    DynamicList list(session, make_list(session, {}), in[0]);
    list.apply("prim::list_extend", {list.packed(in[0]), Size(0), count, Size(0)});
    return session.store().make_object(Object::Kind::list, list.contents());
  }
  const int64_t times = once.empty() ? 0 : to_size(in[1]).value();
  if (times > longest_list / std::max<int64_t>(std::ssize(once), 1))
    throw Declined(fmt::format("the list would have over {} items", longest_list));
  Operands items;
  for (int64_t i = 0; i < times; ++i) items.insert(items.end(), once.begin(), once.end());
  return make_list(session, std::move(items));
}

// `op` joins two numbers; `tensor_op` reduces a vector.
Operand reduce(std::optional<Value> total, const char* op, const char* tensor_op, Session& session,
               const Operands& in) {
  if (!is_static(in[0])) {
    const Value reduced = session.compute(tensor_op, {read_dynamic(session, in[0])});
    return {to_scalar(session.store().emitter(), reduced)};
  }
  for (const Operand& item : static_items(in[0])) {
    const Value number = session.store().read(item);
    total = total ? session.compute(op, {*total, number}) : number;
  }
  if (!total) throw Declined("the list is empty");
  return {*total};
}

Operand contains(Session& session, const Operands& in) {
  if (!is_static(in[0])) {
    const Value matches = session.compute("==", {read_dynamic(session, in[0]), in[1].value});
    return {to_scalar(session.store().emitter(), session.compute("aten::any", {matches}))};
  }
  Operands matches;
  for (const Operand& item : static_items(in[0])) matches.push_back({equals(session, item, in[1])});
  return reduce(Value::boolean(false), "operator::or_", "", session, {make_list(session, matches)});
}

// The last argument is how many items there are to be.
Operand unpack_items(Session& session, const Operands& in) {
  const int64_t count = to_size(in[1]).value();
  if (is_static(in[0]) && std::ssize(static_items(in[0])) != count) {
    throw Declined(
        fmt::format("{} items are unpacked into {} variables", static_items(in[0]).size(), count));
  }
  Operands items;
  for (int64_t i = 0; i < count; ++i) items.push_back(get_item(session, {in[0], {Size(i)}}));
  return one_or_list(std::move(items));
}

}  // namespace

Operand clear(Session& session, const Operands& in) {
  session.store().change(in[0].object) = {};
  return {};
}

const Operands& static_items(const Operand& operand) {
  if (!is_static(operand)) throw Declined("the length of the list must be known while converting");
  return contents_of(operand).items;
}

Operand copy_list(Session& session, const Operand& list, const Operand& source) {
  if (list.object) return session.store().make_object(Object::Kind::list, contents_of(list));
  const auto copy = [&](const Operand& item) {
    return item.list ? copy_list(session, item) : item;
  };
  if (list.list) return make_list(session, mapped(*list.list, copy));
  std::vector<Reference*> sources;
  if (source.tensor != nullptr) sources.push_back(source.tensor);
  return session.store().make_object(
      Object::Kind::list,
      {.dynamic = session.store().hold_entangled(session.store().read(list), sources)});
}

const Builtins& list_builtins() {
  using In = const Operands&;
  static const Builtins builtins{
      {"Delete", {erase, 2, true}},
      {"TupleIndex", {get_item, 2}},
      {"Unpack", {unpack_items, 2}},
      {"__contains__", {contains, 2}},
      {"__getitem__", {get_item, 2}},
      {"_set_item", {set_item, 3, true}},
      {"add", {concatenate, 2}},
      {"add_", {extend, 2, true}},
      {"all", {std::bind_front(reduce, Value::boolean(true), "operator::and_", "aten::all"), 1}},
      {"any", {std::bind_front(reduce, Value::boolean(false), "operator::or_", "aten::any"), 1}},
      {"append", {append, 2, true}},
      {"clear", {clear, 1, true}},
      {"copy", {[](Session& session, In in) { return copy_list(session, in[0]); }, 1}},
      {"extend", {extend, 2, true}},
      {"insert", {insert, 3, true}},
      {"len", {[](Session& session, In in) { return Operand{length(session, in[0])}; }, 1}},
      {"max", {std::bind_front(reduce, std::nullopt, "operator::sym_max", "aten::max"), 1}},
      {"min", {std::bind_front(reduce, std::nullopt, "operator::sym_min", "aten::min"), 1}},
      {"mul", {repeat, 2}},
      {"pop", {pop, 2, true}},
      {"reverse", {reverse, 1, true}},
      {"slice", {slice, 4}},
      {"sum", {std::bind_front(reduce, Value::integer(0), "operator::add", "aten::sum"), 1}},
  };
  return builtins;
}

}  // namespace opweave::core::script
