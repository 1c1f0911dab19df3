// Undoing writes, for blocks that are lowered more than once.
#include <algorithm>

#include "core/mutation/memory.hpp"

namespace opweave::core {

Memory::Snapshot Memory::snapshot() const {
  Snapshot snapshot;
  for (const Storage& storage : storages_)
    snapshot.storages.push_back({storage.base->value, storage.version, storage.writer});
  for (const Storage::Group& group : groups_) snapshot.group_writes.push_back(group.writes.size());
  for (const Reference& reference : references_) snapshot.references.push_back(reference.view);
  return snapshot;
}

Memory::Changes Memory::changes_since(const Snapshot& snapshot) {
  Changes changes;
  std::set<const Storage*> accounted;
  for (size_t i = 0; i < snapshot.storages.size(); ++i) {
    Storage& storage = storages_[i];
    if (uncertain_writer(storage)) {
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
    if (storage.group != nullptr)
      storage.writes_seen = std::min(storage.writes_seen, storage.group->writes.size());
  }
  for (size_t i = 0; i < snapshot.references.size(); ++i)
    references_[i].view = snapshot.references[i];
}

void Memory::repeat_alias_writes(const Changes& changes) {
  for (const auto& [number, step] : changes.written_aliases) {
    Storage::Group* group = &groups_[number];
    while (group->merged_into != nullptr) group = group->merged_into;
    group->writes.emplace_back(nullptr, step);
  }
}

}  // namespace opweave::core
