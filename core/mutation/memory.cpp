#include "core/mutation/memory.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/build/promotion.hpp"
#include "core/lower/invoke.hpp"

namespace opweave::core {
namespace {

// Up to this depth a write goes back at once, which puts a failure at the op that writes.
constexpr uint32_t deepest_prompt_write = 4;

Call with_parent(const Derivation& derivation, const Value& parent) {
  Call call = derivation.call;
  Value& argument = call.arguments[derivation.argument];
  if (derivation.item) {
    Values items = argument.items();
    items[*derivation.item] = parent;
    argument = std::move(items);
  } else {
    argument = parent;
  }
  return call;
}

// One of the row's formulas, of the view's arguments.
Value evaluate(Dispatcher& dispatcher, const Row& row, std::optional<Formula> Row::* formula,
               const Derivation& derivation, const Value& parent, const Value& result) {
  const Call call = with_parent(derivation, parent);
  const Value position = Value::integer(static_cast<int64_t>(derivation.position.value_or(0)));
  return evaluate_formula(dispatcher, *(row.*formula), row.plugin, [&](std::string_view name) {
    if (name == "result") return &result;
    return name == "position" ? &position : call.argument(name);
  });
}

Storage::Group* present_group(Storage::Group* group) {
  while (group != nullptr && group->merged_into != nullptr) group = group->merged_into;
  return group;
}

}  // namespace

Reference* Memory::allocate(Value value, std::optional<Layout> layout) {
  Storage& storage = storages_.emplace_back();
  storage.base = &views_.emplace_back(
      View{.storage = &storage, .value = std::move(value), .layout = std::move(layout)});
  return &references_.emplace_back(storage.base);
}

Reference* Memory::add_view(const Reference& parent, Derivation derivation, Value value,
                            std::optional<Layout> layout) {
  Storage* storage = parent.view->storage;
  const bool is_invertible = parent.view->is_invertible && derivation.inverse != nullptr;
  View& view = views_.emplace_back(storage, parent.view, std::move(derivation), std::move(value),
                                   storage->version, std::move(layout), parent.view->depth + 1,
                                   is_invertible);
  return &references_.emplace_back(&view);
}

void Memory::entangle(const Reference& a, const Reference& b, Size apart_if) {
  Storage::Group* first = present_group(a.view->storage->group);
  Storage::Group* second = present_group(b.view->storage->group);
  Storage::Group* group = first != nullptr ? first : second;
  if (group == nullptr || (first != nullptr && second != nullptr && first != second)) {
    group = &groups_.emplace_back();
    if (first != nullptr) first->merged_into = second->merged_into = group;
  }
  for (const Storage::Group* each : {first, second}) {
    if (each != nullptr) apart_if = emitter_.model().sizes.min(apart_if, each->apart_if);
  }
  group->apart_if = apart_if;
  for (Storage* storage : {a.view->storage, b.view->storage}) {
    if (storage->group != nullptr) continue;
    storage->group = group;
    storage->writes_seen = group->writes.size();
  }
}

// A storage keeps the group that it joined, and each group knows where its later writes went.
std::optional<uint32_t> Memory::uncertain_writer(Storage& storage) {
  size_t seen = storage.writes_seen;
  for (const Storage::Group* group = storage.group; group != nullptr; group = group->merged_into) {
    for (size_t i = std::exchange(seen, 0); i < group->writes.size(); ++i) {
      if (group->writes[i].first != &storage) return group->writes[i].second;
    }
  }
  storage.group = present_group(storage.group);
  if (storage.group != nullptr) storage.writes_seen = storage.group->writes.size();
  return std::nullopt;
}

Size Memory::apart_if(const Storage& storage) { return present_group(storage.group)->apart_if; }

Value Memory::read(View& view) {
  const auto is_current = [&](const View& each) {
    return each.parent == nullptr || (each.version == each.storage->version &&
                                      emitter_.builder().is_visible(each.value.tensor()));
  };
  std::vector<View*> stale;
  View* source = &view;
  for (; !is_current(*source); source = source->parent) stale.push_back(source);
  if (source->parent == nullptr && view.storage->unsettled != nullptr) {
    settle(*view.storage);
    return read(view);
  }
  for (auto each = stale.rbegin(); each != stale.rend(); ++each) {
    (*each)->value = replay(**each, (*each)->parent->value, true);
    (*each)->version = view.storage->version;
  }
  return view.value;
}

Value Memory::replay(const View& view, const Value& parent, bool has_its_type) {
  const Derivation& derivation = view.derivation;
  Expected expected = expected_like(view.value, emitter_.model());
  if (!has_its_type)
    std::tie(expected.kind, expected.dtype) = std::pair(Value::Kind::tensor, DType::int64);
  if (derivation.piece != nullptr) {
    return refine(emitter_,
                  evaluate(dispatcher_, *derivation.piece, &Row::piece, derivation, parent, {}),
                  {expected});
  }
  RowSearch search{.rows = RowSearch::Rows::all_and_general};
  search.expected.resize(derivation.position ? derivation.call.result_count : 1);
  search.expected.at(derivation.position.value_or(0)) = expected;
  const std::optional<Value> result = dispatcher_.try_rows(with_parent(derivation, parent), search);
  if (!result) {
    throw Declined("the view " + derivation.call.signature->name +
                   " cannot be taken again: " + search.summary());
  }
  return result->flattened()[derivation.position.value_or(0)];
}

Value Memory::invert(const View& view, const Value& parent, const Value& value) {
  const Derivation& derivation = view.derivation;
  return refine(
      emitter_,
      evaluate(dispatcher_, *derivation.inverse, &Row::inverse, derivation, parent, value),
      {expected_like(parent, emitter_.model())});
}

// Whether the view can be taken of element numbers: `real` and `conj`, for two, cannot.
bool Memory::moves_elements_only(const View& view) const {
  const DType dtype = dtype_of(view.value, emitter_.model());
  return dtype == dtype_of(view.parent->value, emitter_.model()) &&
         !(is_complex(dtype) && view.derivation.inverse != nullptr);
}

// Takes the views from `top` down to `leaf` of the element numbers of top's parent, to see where
// each written element goes.
Value Memory::scatter(View& top, View& leaf, const Value& value, bool is_uniform) {
  if (!is_uniform && overlaps_itself(emitter_.model().sizes, leaf.layout) != Verdict::no) {
    throw Declined("several elements of the written view may lie in one place",
                   "write to a clone() of the view");
  }
  const Value parent = read(*top.parent);
  std::vector<const View*> chain;
  for (const View* view = &leaf; view != top.parent; view = view->parent) chain.push_back(view);
  Value numbers = invoke(dispatcher_, "opweave::element_numbers", {parent});
  for (auto view = chain.rbegin(); view != chain.rend(); ++view)
    numbers = replay(**view, numbers, false);
  return invoke(dispatcher_, "opweave::put_elements", {parent, numbers, value});
}

void Memory::write(const Reference& reference, const Value& value, bool is_uniform) {
  View* view = reference.view;
  if (view->depth > deepest_prompt_write && view->is_invertible) return write_later(*view, value);
  Storage& storage = *view->storage;
  settle(storage);
  // A view with no inverse may repeat elements, so all below it are written by numbers as well.
  View* top = nullptr;
  const View* last_conversion = nullptr;
  const View* conversion = nullptr;
  for (View* each = view; each->parent != nullptr; each = each->parent) {
    if (!moves_elements_only(*each)) conversion = each;
    if (each->derivation.inverse == nullptr)
      std::tie(top, last_conversion) = std::pair(each, conversion);
  }

  std::vector<std::pair<View*, Value>> updated;
  Value current = value;
  while (view->parent != nullptr) {
    if (top != nullptr && last_conversion == nullptr) {
      current = scatter(*top, *view, current, is_uniform && view == reference.view);
      view = std::exchange(top, nullptr)->parent;
      continue;
    }
    if (view->derivation.inverse == nullptr)
      throw Declined("a write cannot go back through " + view->derivation.call.signature->name);
    if (view == last_conversion) last_conversion = nullptr;
    updated.emplace_back(view, current);
    current = invert(*view, read(*view->parent), current);
    view = view->parent;
  }
  overwrite(storage, current);
  for (auto& [each, its_value] : updated)
    std::tie(each->value, each->version) = std::pair(std::move(its_value), storage.version);
}

void Memory::write_later(View& view, const Value& value) {
  Storage& storage = *view.storage;
  const View* above = &view;
  while (storage.unsettled != nullptr && above->depth > storage.unsettled->depth)
    above = above->parent;
  if (above != storage.unsettled) settle(storage);
  // From the top down, so that each is replayed once at most.
  std::vector<View*> parents;
  for (View* each = &view; each != storage.unsettled && each->parent != nullptr;)
    parents.push_back(each = each->parent);
  for (View* each : std::views::reverse(parents)) read(*each);
  overwrite(storage, storage.base->value);
  storage.unsettled = &view;
  std::tie(view.value, view.version) = std::pair(value, storage.version);
}

void Memory::settle(Storage& storage) {
  if (storage.unsettled == nullptr) return;
  const Setting step(emitter_.journal().step, storage.writer);
  Values values{storage.unsettled->value};
  for (const View* each = storage.unsettled; each->parent != nullptr; each = each->parent)
    values.push_back(invert(*each, each->parent->value, values.back()));
  View* view = std::exchange(storage.unsettled, nullptr);
  for (Value& value : values) {
    std::tie(view->value, view->version) = std::pair(std::move(value), storage.version);
    view = view->parent;
  }
}

void Memory::overwrite(Storage& storage, Value value) {
  storage.base->value = std::move(value);
  storage.unsettled = nullptr;
  ++storage.version;
  storage.writer = emitter_.journal().step;
  if (Storage::Group* group = present_group(storage.group))
    group->writes.emplace_back(&storage, emitter_.journal().step);
}

Memory::Snapshot Memory::snapshot() {
  Snapshot snapshot;
  for (Storage& storage : storages_) {
    settle(storage);
    snapshot.storages.push_back({storage.base->value, storage.version, storage.writer});
  }
  for (const Storage::Group& group : groups_) snapshot.group_writes.push_back(group.writes.size());
  for (const Reference& reference : references_) snapshot.references.push_back(reference.view);
  return snapshot;
}

Memory::Changes Memory::changes_since(const Snapshot& snapshot) {
  Changes changes;
  std::set<const Storage*> accounted;
  for (size_t i = 0; i < snapshot.storages.size(); ++i) {
    Storage& storage = storages_[i];
    if (uncertain_writer(storage) && apart_if(storage) == 0) {
      changes.uncertain.insert(i);
    } else if (storage.version != snapshot.storages[i].version) {
      changes.written.emplace(i, &storage);
      accounted.insert(&storage);
    }
  }
  for (size_t i = 0; i < groups_.size(); ++i) {
    const size_t first = i < snapshot.group_writes.size() ? snapshot.group_writes[i] : 0;
    for (const auto& [storage, step] : std::span(groups_[i].writes).subspan(first)) {
      if (!accounted.contains(storage)) changes.written_aliases.emplace(i, step);
    }
  }
  for (size_t i = 0; i < snapshot.references.size(); ++i)
    changes.reshapes |= references_[i].view != snapshot.references[i];
  return changes;
}

void Memory::restore(const Snapshot& snapshot) {
  for (size_t i = 0; i < snapshot.storages.size(); ++i) {
    const Snapshot::Saved& saved = snapshot.storages[i];
    std::tie(storages_[i].base->value, storages_[i].version, storages_[i].writer) =
        std::tie(saved.value, saved.version, saved.writer);
  }
  // The next write will reach these versions again, with other values.
  for (View& view : views_) {
    if (view.version > view.storage->version) view.version = UINT32_MAX;
  }
  for (size_t i = 0; i < groups_.size(); ++i)
    groups_[i].writes.resize(i < snapshot.group_writes.size() ? snapshot.group_writes[i] : 0);
  for (Storage& storage : storages_) {
    storage.unsettled = nullptr;
    if (storage.group != nullptr)
      storage.writes_seen = std::min(storage.writes_seen, storage.group->writes.size());
  }
  for (size_t i = 0; i < snapshot.references.size(); ++i)
    references_[i].view = snapshot.references[i];
}

void Memory::repeat_alias_writes(const Changes& changes) {
  for (const auto& [number, step] : changes.written_aliases)
    present_group(&groups_[number])->writes.emplace_back(nullptr, step);
}

}  // namespace opweave::core
