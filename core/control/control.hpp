// Branches and loops. An arm or a body is rehearsed to see what it gives and changes, which then
// crosses the boundary of an If or a Loop. So its callback may be called several times.
#pragma once

#include "core/control/effects.hpp"

namespace opweave::core {

/// Bools, each with its value: the conditions of enclosing arms, and what is checked.
using KnownConditions = std::vector<std::pair<Value, bool>>;

/// The value of a bool, if it follows from the ranges of sizes and from one known condition.
std::optional<bool> decide(Sizes& sizes, const KnownConditions& known, const Value& condition);
/// A size that is not negative just where a `less` or its negation holds; nothing for any other.
std::optional<Size> margin_of(Sizes& sizes, Size condition);

using Arm = std::function<Operands()>;

struct Loop {
  struct Round {
    /// A bool.
    Value goes_on;
    Operands carried;
    /// Tensors, of which the loop gives all rounds' along a new first axis.
    Operands stacked = {};
  };

  /// The most rounds.
  Size limit = Range().highest;
  /// A bool.
  Value starts = Value::boolean(true);
  Operands initial = {};
  std::function<Round(Size number, const Operands& carried)> body = {};
  /// Whether a few rounds of a known number may be written out, which keeps sizes and lists static.
  bool may_unroll = false;
};

/// `branch` and `loop` throw Declined, and may then leave a subgraph open.
class Control {
 public:
  explicit Control(Store& store) : store_(store), emitter_(store.emitter()) {}

  std::optional<bool> decide(const Value& condition) {
    return core::decide(emitter_.model().sizes, known_, condition);
  }
  /// Notes that a bool is true from here to the end of the arm or the round.
  void learn(const Value& condition) { known_.emplace_back(condition, true); }
  Operands branch(const Value& condition, const Arm& if_true, const Arm& if_false);
  /// Gives what is carried, then what is stacked.
  Operands loop(const Loop& loop);
  /// The program raises an exception here. An arm that does so is left out.
  void raise(const std::string& message);

 private:
  class LoopLowering;

  /// Lowers a block on trial in a subgraph, and undoes all of it. Gives nothing if it raises.
  std::optional<Effects> rehearse(const Arm& block);
  Value emit_subgraph(const std::function<Values()>& block);
  /// Gives the outputs of `emit` one by one. While rehearsing no node is needed, nor is it called.
  std::function<TensorId()> outputs_of(const std::function<Values()>& emit);

  Store& store_;
  Emitter& emitter_;
  KnownConditions known_;
  /// How many enclosing blocks are lowered only to see what they change.
  int rehearsals_ = 0;
};

}  // namespace opweave::core
