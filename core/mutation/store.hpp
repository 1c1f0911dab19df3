// All that a program can change: tensors and containers.
#pragma once

#include "core/emit/failures.hpp"
#include "core/mutation/operand.hpp"

namespace opweave::core {

class Store {
 public:
  Store(Dispatcher& dispatcher, Failures& failures)
      : dispatcher_(dispatcher), failures_(failures), memory_(dispatcher) {}

  Memory& memory() { return memory_; }
  Dispatcher& dispatcher() const { return dispatcher_; }
  Emitter& emitter() const { return emitter_; }
  Failures& failures() const { return failures_; }

  /// Gives each tensor in the value a storage of its own.
  Operand hold(const Value& value, std::optional<Layout> layout = {});
  /// The same for one tensor or sequence, which may share memory with `others`.
  Reference* hold_entangled(const Value& value, const std::vector<Reference*>& others);
  /// The present value; a stand-in if it cannot be told.
  Value read(const Operand& operand);
  /// Writes to a tensor, casting to its dtype. If that fails, its storage holds a stand-in.
  void write(const Operand& operand, const Value& value, bool is_uniform = false);
  /// Whether it stands in for a value that could not be lowered.
  bool is_opaque(const Operand& operand) const;

  Operand make_object(Object::Kind kind, Contents contents = {});
  Operand make_broken(std::string problem) {
    return make_object(Object::Kind::tuple, {.problem = std::move(problem)});
  }
  /// To be called for each change to an object.
  Contents& change(const ObjectPointer& object);
  /// The same, where it is no change of the program's, so that twins stay valid.
  Contents& replace(const ObjectPointer& object);

  class Trial;

 private:
  Dispatcher& dispatcher_;
  Emitter& emitter_ = dispatcher_.emitter();
  Failures& failures_;
  Memory memory_;
  size_t object_count_ = 0;
  /// Outermost first.
  std::vector<Trial*> trials_;
};

/// Undoes, when it ends, what was done to objects and tensors, and by default all that was emitted.
class Store::Trial {
 public:
  enum class Nodes : uint8_t { undone, kept };

  explicit Trial(Store& store, Nodes nodes = Nodes::undone) : store_(store), nodes_(nodes) {
    store.trials_.push_back(this);
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial();

  /// Lets all that was done stand.
  void commit() { is_committed_ = true; }
  /// The objects that were there before and have changed, with their old contents, oldest first.
  const auto& changed_objects() const { return saved_; }
  Memory::Changes memory_changes() const { return store_.memory_.changes_since(memory_); }
  size_t emitted_nodes() const {
    return store_.emitter_.mark().builder.nodes - mark_.builder.nodes;
  }

 private:
  friend class Store;

  Store& store_;
  Nodes nodes_;
  // First, as taking it may emit.
  Memory::Snapshot memory_ = store_.memory_.snapshot();
  Emitter::Mark mark_ = store_.emitter_.mark();
  size_t certain_failures_ = store_.failures_.certain_count();
  size_t object_count_ = store_.object_count_;
  std::map<size_t, std::pair<ObjectPointer, Contents>> saved_;
  bool is_committed_ = false;
};

}  // namespace opweave::core
