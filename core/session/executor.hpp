// Runs ops: reads their arguments, lowers them as pure ops, and records what they alias and write.
#pragma once

#include "core/mutation/pure_form.hpp"
#include "core/mutation/store.hpp"
#include "core/session/operation.hpp"

namespace opweave::core {

class Executor {
 public:
  explicit Executor(Store& store) : store_(store) {}

  /// Gives the op's results: one operand, which is a list if there are several. An op that fails
  /// gives stand-ins.
  Operand execute(const Operation& operation);

 private:
  class Execution;

  Store& store_;
  std::map<const Signature*, std::optional<PureForm>> pure_forms_;
  /// Made up for ops that have none.
  std::deque<Signature> guessed_signatures_;
};

}  // namespace opweave::core
