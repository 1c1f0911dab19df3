// Lists and tuples. A list keeps its items apart for as long as its length and the indices are
// known.
#include <fmt/format.h>

#include <algorithm>

#include "core/lower/conversions.hpp"
#include "core/lower/invoke.hpp"
#include "core/script/builtins.hpp"
#include "core/script/form.hpp"

namespace opweave::core::script {
namespace {

constexpr int64_t longest_list = int64_t{1} << 20;

Slot make_list(Interpreter& interpreter, Slots items) {
  return make_object(interpreter, Object::Kind::list, {.items = std::move(items)});
}

bool is_static(const Slot& list) { return contents_of(list).dynamic == nullptr; }

Size to_size(const Slot& slot) {
  if (slot.value.kind() != Value::Kind::integer) throw Declined("it needs an int");
  return slot.value.size();
}

Size length(Interpreter& interpreter, const Slot& list) {
  if (is_static(list)) return std::ssize(static_items(list));
  const Value items = interpreter.read({.tensor = contents_of(list).dynamic});
  return invoke(interpreter.lowering, "prim::list_length", {items}).size();
}

// Nothing unless both the length and the index are known.
std::optional<int64_t> position(const Slot& list, const Slot& index) {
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
  DynamicList(Interpreter& interpreter, const Slot& list, const Slot& other)
      : interpreter_(interpreter),
        item_(join_items(interpreter, form_of(interpreter, list), form_of(interpreter, other))),
        type_(list_type(item_)),
        value_(packed(list)) {}

  Value packed(const Slot& list) const { return pack_list(interpreter_, contents_of(list), item_); }

  /// Replaces the list by the result of an op that takes it first.
  DynamicList& apply(std::string_view op, Values arguments) {
    arguments.insert(arguments.begin(), value_);
    value_ = invoke(interpreter_.lowering, op, std::move(arguments));
    if (type_.kind == Value::Kind::sequence)
      value_ = with_type(interpreter_, value_.tensor(), type_);
    return *this;
  }

  Slot item(Size index) const {
    const Value item = invoke(interpreter_.lowering, "prim::list_item", {value_, index});
    if (item.is_number()) return {item};
    return {.tensor = hold_entangled(
                interpreter_, with_type(interpreter_, item.tensor(), item_.type), item_.tensors)};
  }

  Contents contents() const {
    return {.dynamic = hold_entangled(interpreter_, value_, item_.tensors)};
  }

 private:
  Interpreter& interpreter_;
  Form item_;
  Expected type_;
  Value value_;
};

Slot get_item(Interpreter& interpreter, const Slots& in) {
  if (const auto at = position(in[0], in[1])) return static_items(in[0])[*at];
  return DynamicList(interpreter, in[0], in[0]).item(to_size(in[1]));
}

Slot erase(Interpreter& interpreter, const Slots& in) {
  if (const auto at = position(in[0], in[1])) {
    Slots& items = change(interpreter, in[0].object).items;
    items.erase(items.begin() + *at);
  } else {
    change(interpreter, in[0].object) =
        DynamicList(interpreter, in[0], in[0]).apply("prim::list_erase", {in[1].value}).contents();
  }
  return {};
}

Slot pop(Interpreter& interpreter, const Slots& in) {
  Slot item = get_item(interpreter, in);
  erase(interpreter, in);
  return item;
}

// An index of None appends.
Slot insert(Interpreter& interpreter, const Slots& in) {
  const Value& index = in[1].value;
  if (is_static(in[0]) && (index.is_none() || index.is_constant_int())) {
    Slots& items = change(interpreter, in[0].object).items;
    const int64_t count = std::ssize(items);
    const int64_t at = index.is_none() ? count : std::clamp(index.size().value(), -count, count);
    items.insert(items.begin() + (at < 0 ? at + count : at), in[2]);
  } else {
    DynamicList list(interpreter, in[0], make_list(interpreter, {in[2]}));
    change(interpreter, in[0].object) =
        list.apply("prim::list_insert", {index, interpreter.read(in[2])}).contents();
  }
  return in[0];
}

Slot append(Interpreter& interpreter, const Slots& in) {
  return insert(interpreter, {in[0], {}, in[1]});
}

Slot set_item(Interpreter& interpreter, const Slots& in) {
  if (const auto at = position(in[0], in[1])) {
    change(interpreter, in[0].object).items[*at] = in[2];
    return in[0];
  }
  Sizes& sizes = interpreter.lowering.model.sizes;
  Size at = to_size(in[1]);
  if (sizes.range(at).lowest < 0) at = sizes.modulo(at, length(interpreter, in[0]));
  DynamicList list(interpreter, in[0], make_list(interpreter, {in[2]}));
  list.apply("prim::list_insert", {at, interpreter.read(in[2])})
      .apply("prim::list_erase", {sizes.add(at, 1)});
  change(interpreter, in[0].object) = list.contents();
  return in[0];
}

Slot extend(Interpreter& interpreter, const Slots& in) {
  if (is_static(in[1])) {
    for (const Slot& item : Slots(static_items(in[1]))) append(interpreter, {in[0], item});
  } else if (is_static(in[0]) && static_items(in[0]).empty()) {
    change(interpreter, in[0].object) = contents_of(in[1]);
  } else {
    DynamicList list(interpreter, in[0], in[1]);
    list.apply("prim::list_extend",
               {list.packed(in[1]), Size(0), length(interpreter, in[1]), Size(1)});
    change(interpreter, in[0].object) = list.contents();
  }
  return in[0];
}

Slot concatenate(Interpreter& interpreter, const Slots& in) {
  return extend(interpreter, {copy_list(interpreter, in[0]), in[1]});
}

Slot slice(Interpreter& interpreter, const Slots& in) {
  Sizes& sizes = interpreter.lowering.model.sizes;
  if (!in[3].value.is_constant_int() || to_size(in[3]) == 0)
    throw Declined("the step must be a constant");
  const int64_t step = to_size(in[3]).value();
  const Size count = length(interpreter, in[0]);
  const Size lowest = step > 0 ? 0 : -1;
  const Size highest = sizes.add(count, lowest);
  const auto bound = [&](const Slot& given, Size otherwise) {
    if (given.value.is_none() || to_size(given) == Range().highest) return otherwise;
    const Size negative = sizes.max(sizes.min(to_size(given), 0), -1);
    const Size wrapped = sizes.subtract(to_size(given), sizes.multiply(negative, count));
    return sizes.min(sizes.max(wrapped, lowest), highest);
  };
  const Size start = bound(in[1], step > 0 ? lowest : highest);
  const Size stop = bound(in[2], step > 0 ? highest : lowest);
  const Size taken = sizes.max(sizes.ceil_divide(sizes.subtract(stop, start), step), 0);
  Slot result = make_list(interpreter, {});
  if (is_static(in[0]) && start.is_static() && taken.is_static()) {
    for (int64_t i = 0; i < taken.value(); ++i)
      result.object->contents.items.push_back(static_items(in[0])[start.value() + i * step]);
    return result;
  }
  DynamicList list(interpreter, result, in[0]);
  result.object->contents =
      list.apply("prim::list_extend", {list.packed(in[0]), start, taken, Size(step)}).contents();
  return result;
}

Slot reverse(Interpreter& interpreter, const Slots& in) {
  change(interpreter, in[0].object) = contents_of(slice(interpreter, {in[0], {}, {}, {Size(-1)}}));
  return {};
}

Slot clear(Interpreter& interpreter, const Slots& in) {
  change(interpreter, in[0].object) = {};
  return {};
}

Slot repeat(Interpreter& interpreter, const Slots& in) {
  const Slots& once = static_items(in[0]);
  if (!in[1].value.is_constant_int()) {
    if (once.size() != 1 || once[0].tensor == nullptr)
      throw Declined("only a list of one tensor can be repeated a run-time number of times");
    const Size count = interpreter.lowering.model.sizes.max(to_size(in[1]), 0);
    DynamicList list(interpreter, make_list(interpreter, {}), in[0]);
    list.apply("prim::list_extend", {list.packed(in[0]), Size(0), count, Size(0)});
    return make_object(interpreter, Object::Kind::list, list.contents());
  }
  const int64_t times = once.empty() ? 0 : to_size(in[1]).value();
  if (times > longest_list / std::max<int64_t>(std::ssize(once), 1))
    throw Declined(fmt::format("the list would have over {} items", longest_list));
  Slots items;
  for (int64_t i = 0; i < times; ++i) items.insert(items.end(), once.begin(), once.end());
  return make_list(interpreter, std::move(items));
}

// `op` joins two numbers; `tensor_op` reduces a vector.
Slot reduce(Interpreter& interpreter, const Slot& list, std::optional<Value> total, const char* op,
            const char* tensor_op) {
  Lowering& lowering = interpreter.lowering;
  if (!is_static(list)) {
    return {to_scalar(lowering, invoke(lowering, tensor_op,
                                       {interpreter.read({.tensor = contents_of(list).dynamic})}))};
  }
  for (const Slot& item : static_items(list)) {
    total = total ? invoke(lowering, op, {*total, interpreter.read(item)}) : interpreter.read(item);
  }
  if (!total) throw Declined("the list is empty");
  return {*total};
}

Slot contains(Interpreter& interpreter, const Slots& in) {
  if (!is_static(in[0])) {
    const Value items = interpreter.read({.tensor = contents_of(in[0]).dynamic});
    const Value matches = invoke(interpreter.lowering, "==", {items, in[1].value});
    return {to_scalar(interpreter.lowering, invoke(interpreter.lowering, "aten::any", {matches}))};
  }
  Slots matches;
  for (const Slot& item : static_items(in[0]))
    matches.push_back({equals(interpreter, item, in[1])});
  return reduce(interpreter, make_list(interpreter, matches), Value::boolean(false),
                "operator::or_", "");
}

// The last argument is how many items there are to be.
Slot unpack_items(Interpreter& interpreter, const Slots& in) {
  const int64_t count = to_size(in[1]).value();
  if (is_static(in[0]) && std::ssize(static_items(in[0])) != count) {
    throw Declined(
        fmt::format("{} items are unpacked into {} variables", static_items(in[0]).size(), count));
  }
  Slots items;
  for (int64_t i = 0; i < count; ++i) items.push_back(get_item(interpreter, {in[0], {Size(i)}}));
  return count == 1 ? items[0] : Slot::of_list(std::move(items));
}

}  // namespace

const Slots& static_items(const Slot& slot) {
  if (!is_static(slot)) throw Declined("the length of the list must be known while converting");
  return contents_of(slot).items;
}

Slot copy_list(Interpreter& interpreter, const Slot& list, const Slot& source) {
  if (list.object) return make_object(interpreter, Object::Kind::list, contents_of(list));
  if (list.list) {
    Slots items;
    for (const Slot& item : *list.list)
      items.push_back(item.list ? copy_list(interpreter, item) : item);
    return make_list(interpreter, std::move(items));
  }
  std::vector<Reference*> sources;
  if (source.tensor != nullptr) sources.push_back(source.tensor);
  return make_object(interpreter, Object::Kind::list,
                     {.dynamic = hold_entangled(interpreter, interpreter.read(list), sources)});
}

const Builtins& list_builtins() {
  using In = const Slots&;
  static const Builtins builtins{
      {"Delete", {erase, 2, true}},
      {"TupleIndex", {get_item, 2}},
      {"Unpack", {unpack_items, 2}},
      {"__contains__", {contains, 2}},
      {"__getitem__", {get_item, 2}},
      {"_set_item", {set_item, 3, true}},
      {"add", {concatenate, 2}},
      {"add_", {extend, 2, true}},
      {"all",
       {[](Interpreter& i, In in) {
          return reduce(i, in[0], Value::boolean(true), "operator::and_", "aten::all");
        },
        1}},
      {"any",
       {[](Interpreter& i, In in) {
          return reduce(i, in[0], Value::boolean(false), "operator::or_", "aten::any");
        },
        1}},
      {"append", {append, 2, true}},
      {"clear", {clear, 1, true}},
      {"copy", {[](Interpreter& i, In in) { return copy_list(i, in[0]); }, 1}},
      {"extend", {extend, 2, true}},
      {"insert", {insert, 3, true}},
      {"len", {[](Interpreter& i, In in) { return Slot{length(i, in[0])}; }, 1}},
      {"max",
       {[](Interpreter& i, In in) {
          return reduce(i, in[0], {}, "operator::sym_max", "aten::max");
        },
        1}},
      {"min",
       {[](Interpreter& i, In in) {
          return reduce(i, in[0], {}, "operator::sym_min", "aten::min");
        },
        1}},
      {"mul", {repeat, 2}},
      {"pop", {pop, 2, true}},
      {"reverse", {reverse, 1, true}},
      {"slice", {slice, 4}},
      {"sum",
       {[](Interpreter& i, In in) {
          return reduce(i, in[0], Value::integer(0), "operator::add", "aten::sum");
        },
        1}},
  };
  return builtins;
}

}  // namespace opweave::core::script
