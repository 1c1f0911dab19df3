// Turns views and writes into pure ops. Each tensor is a storage and a chain of views of it: a
// write goes back through the views' inverses, and a stale view is replayed when it is next read.
// A write to a deep view goes back only once another view is read, so a chain costs its length
// once.
#pragma once

#include "core/lower/dispatcher.hpp"
#include "core/mutation/strides.hpp"

namespace opweave::core {

struct View;

struct Storage {
  /// Storages that may be one, depending on sizes at run time.
  struct Group {
    Group* merged_into = nullptr;
    /// A condition under which no two are one; 0 if none is known.
    Size apart_if = 0;
    /// For each write, where it went and its step.
    std::vector<std::pair<const Storage*, uint32_t>> writes = {};
  };

  View* base = nullptr;
  uint32_t version = 0;
  /// The step that wrote it last.
  uint32_t writer = 0;
  Group* group = nullptr;
  /// How many of the group's writes it has accounted for.
  size_t writes_seen = 0;
  /// A deep view that was written last. Its parents have their values from before that.
  View* unsettled = nullptr;
};

/// How a view is taken of its parent.
struct Derivation {
  Call call = {};
  /// Where the parent stands among the arguments, and within a list there.
  size_t argument = 0;
  std::optional<size_t> item = {};
  /// Which of several results the view is.
  std::optional<size_t> position = {};
  /// The row that has its inverse, if any has.
  const Row* inverse = nullptr;
  /// The row that can take it without the other results, if any can.
  const Row* piece = nullptr;
};

struct View {
  Storage* storage = nullptr;
  /// Null for a storage's base, whose value is current unless a view is unsettled.
  View* parent = nullptr;
  Derivation derivation = {};
  /// As of this version of the storage.
  Value value = {};
  uint32_t version = 0;
  std::optional<Layout> layout = {};
  /// How many views it lies below the base, and whether each of them has an inverse.
  uint32_t depth = 0;
  bool is_invertible = true;
};

/// A tensor as Python has it: `unsqueeze_` and the like make the same object another view.
struct Reference {
  View* view = nullptr;
};

class Memory {
 public:
  explicit Memory(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  /// A tensor with a storage of its own.
  Reference* allocate(Value value, std::optional<Layout> layout);
  Reference* add_view(const Reference& parent, Derivation derivation, Value value,
                      std::optional<Layout> layout);
  /// Notes that the two may share memory, though not where the condition `apart_if` holds.
  void entangle(const Reference& a, const Reference& b, Size apart_if = 0);

  /// Ask `uncertain_writer` first. Throws Declined if a view cannot be replayed.
  Value read(View& view);
  /// `is_uniform` says that all elements get one value, which is well defined even where they
  /// overlap. Throws Declined, and then changes nothing.
  void write(const Reference& reference, const Value& value, bool is_uniform);
  /// Gives the whole storage a new value.
  void overwrite(Storage& storage, Value value);
  /// The step of a write that may have reached the storage from another.
  static std::optional<uint32_t> uncertain_writer(Storage& storage);
  /// Of a storage that has such a writer: a condition under which no write has reached it.
  static Size apart_if(const Storage& storage);

  /// The state at one moment, for blocks that are lowered on trial.
  struct Snapshot {
    struct Saved {
      Value value;
      uint32_t version, writer;
    };
    std::vector<Saved> storages;
    std::vector<size_t> group_writes;
    std::vector<View*> references;
  };
  /// What has happened since a snapshot, to the tensors that were there.
  struct Changes {
    /// By the order of their allocation.
    std::map<size_t, Storage*> written = {};
    /// Those that a write to another may have reached, so that their values cannot be told.
    std::set<size_t> uncertain = {};
    /// The writes that `written` does not account for, by the number of the group and the step.
    std::set<std::pair<size_t, uint32_t>> written_aliases = {};
    /// Whether one has become another view.
    bool reshapes = false;
  };
  Snapshot snapshot();
  Changes changes_since(const Snapshot& snapshot);
  /// Undoes the writes. Storages that were entangled stay so.
  void restore(const Snapshot& snapshot);
  /// Notes again the writes to aliases that `restore` has undone.
  void repeat_alias_writes(const Changes& changes);

 private:
  Value replay(const View& view, const Value& parent, bool has_its_type);
  Value invert(const View& view, const Value& parent, const Value& value);
  void write_later(View& view, const Value& value);
  void settle(Storage& storage);
  Value scatter(View& top, View& leaf, const Value& value, bool is_uniform);
  bool moves_elements_only(const View& view) const;

  Dispatcher& dispatcher_;
  Emitter& emitter_ = dispatcher_.emitter();
  std::deque<Storage> storages_;
  std::deque<Storage::Group> groups_;
  std::deque<View> views_;
  std::deque<Reference> references_;
};

}  // namespace opweave::core
