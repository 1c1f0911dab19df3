// TorchScript's containers, and the trials within which changes to them can be undone.
#pragma once

#include "core/interpret/interpreter.hpp"

namespace opweave::core::script {

using ObjectPointer = std::shared_ptr<Object>;

struct Contents {
  /// Of an optional: a bool that says whether it has a value, then that value.
  Slots items = {};
  /// Of a dict: constants, parallel to `items`.
  Values keys = {};
  /// In place of `items`, for a list of run-time length: a sequence, or a vector of numbers. Its
  /// storage is entangled with every tensor that is in the list.
  Reference* dynamic = nullptr;
  /// Why it has no ONNX form. That is an error only once it is used.
  std::string problem = {};
};

struct Object {
  enum class Kind : uint8_t {
    tuple,
    list,
    dict,
    optional,
    /// What a variable holds on a path that never reads it.
    uninitialized
  };

  Kind kind = Kind::tuple;
  Contents contents = {};
  /// In the order of creation.
  size_t serial = 0;
  /// Objects that this one may be, depending on the path taken at run time.
  std::vector<std::weak_ptr<Object>> twins = {};
};

class Trial;

struct State {
  size_t object_count = 0;
  /// Outermost first.
  std::vector<Trial*> trials;
  /// How many enclosing blocks are lowered only to see what they change.
  int rehearsals = 0;
};

/// Unwinds a rehearsed block that raises an exception.
struct Raised {};

State& state_of(Interpreter& interpreter);
Slot make_object(Interpreter& interpreter, Object::Kind kind, Contents contents = {});
Slot make_broken(Interpreter& interpreter, std::string problem);
bool is(const Slot& slot, Object::Kind kind);
/// Whether it stands in for a value that could not be lowered.
bool is_opaque(const Interpreter& interpreter, const Slot& slot);
/// Whether both are the same object, tensor or value.
bool is_identical(const Slot& a, const Slot& b);

/// Throws Declined unless the slot holds a usable object.
const Contents& contents_of(const Slot& slot);
/// To be called for each change to an object.
Contents& change(Interpreter& interpreter, const ObjectPointer& object);
/// The same, where it is no change of the program's, so that twins stay valid.
Contents& replace(Interpreter& interpreter, const ObjectPointer& object);

/// Undoes, when it ends, what was done to objects and tensors, and by default all that was emitted.
class Trial {
 public:
  enum class Nodes : uint8_t { undone, kept };

  explicit Trial(Interpreter& interpreter, Nodes nodes = Nodes::undone);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial();

  /// Lets all that was done stand.
  void commit() { is_committed_ = true; }
  void note_change(const ObjectPointer& object);
  /// Those that were there before, oldest first.
  std::vector<ObjectPointer> changed_objects() const;
  Memory::Changes memory_changes() const { return interpreter_.memory.changes_since(memory_); }
  size_t emitted_nodes() const {
    return interpreter_.lowering.builder.mark().nodes - mark_.builder.nodes;
  }

 private:
  Interpreter& interpreter_;
  Nodes nodes_;
  Lowering::Mark mark_ = interpreter_.lowering.mark();
  Memory::Snapshot memory_ = interpreter_.memory.snapshot();
  size_t certain_failures_ = interpreter_.failures.certain_count();
  size_t bindings_ = interpreter_.recorded.mark();
  size_t intermediates_ = interpreter_.intermediates.size();
  uint32_t step_ = interpreter_.lowering.step;
  size_t object_count_ = state_of(interpreter_).object_count;
  std::map<size_t, std::pair<ObjectPointer, Contents>> saved_;
  bool is_committed_ = false;
};

}  // namespace opweave::core::script
