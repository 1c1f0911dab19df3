#include "core/control/effects.hpp"

#include <algorithm>

namespace opweave::core {
namespace {

// A write never changes the type of a storage.
JoinedType joined_type_of_storage(Store& store, const Storage& storage) {
  const Value& value = storage.base->value;
  if (store.failures().is_opaque(value)) return {.kind = JoinedType::Kind::opaque};
  return {.kind = JoinedType::Kind::leaf, .leaf = expected_like(value, store.emitter().model())};
}

}  // namespace

Effects join(Store& store, const Effects& a, const Effects& b) {
  Effects both{.objects = a.objects, .memory = a.memory};
  for (size_t i = 0; i < a.results.size(); ++i)
    both.results.push_back(join(store, a.results[i], b.results.at(i)));
  both.objects.insert(b.objects.begin(), b.objects.end());
  for (auto& [serial, entry] : both.objects) {
    const auto type_in = [&](const Effects& each) {
      return each.objects.contains(serial) ? each.objects.at(serial).second
                                           : joined_type_of_contents(store, entry.first);
    };
    entry.second = join(store, type_in(a), type_in(b));
  }
  both.memory.written.insert(b.memory.written.begin(), b.memory.written.end());
  both.memory.written_aliases.insert(b.memory.written_aliases.begin(),
                                     b.memory.written_aliases.end());
  both.memory.uncertain.insert(b.memory.uncertain.begin(), b.memory.uncertain.end());
  for (const size_t index : both.memory.uncertain) both.memory.written.erase(index);
  return both;
}

bool is_equivalent(const Effects& a, const Effects& b) {
  const auto same_types = [](const JoinedType& one, const JoinedType& other) {
    return is_equivalent(one, other);
  };
  const auto type_of = [](const auto& entry) -> const JoinedType& { return entry.second.second; };
  return std::ranges::equal(a.results, b.results, same_types) &&
         std::ranges::equal(a.objects, b.objects, same_types, type_of, type_of) &&
         a.memory.written == b.memory.written;
}

Values pack(Store& store, const Operands& results, const Effects& effects) {
  Values packed;
  for (const auto& [index, storage] : effects.memory.written) {
    Reference whole{storage->base};
    pack(store, {.tensor = &whole}, joined_type_of_storage(store, *storage), packed);
  }
  for (const auto& [serial, entry] : effects.objects)
    pack(store, {.object = entry.first}, entry.second, packed);
  for (size_t i = 0; i < results.size(); ++i)
    pack(store, results[i], effects.results.at(i), packed);
  return packed;
}

Operands unpack(Store& store, const Effects& effects, const std::function<TensorId()>& next) {
  // Writes come first, so that the new values do not count as made before them.
  store.memory().repeat_alias_writes(effects.memory);
  for (const auto& [index, storage] : effects.memory.written) {
    const Operand now = unpack(store, joined_type_of_storage(store, *storage), next);
    store.memory().overwrite(*storage, now.tensor->view->value);
  }
  for (const auto& [serial, entry] : effects.objects) {
    const Operand now = unpack(store, entry.second, next);
    store.replace(entry.first) =
        now.object ? now.object->contents : Contents{.dynamic = now.tensor};
  }
  return mapped(effects.results, [&](const JoinedType& type) { return unpack(store, type, next); });
}

}  // namespace opweave::core
