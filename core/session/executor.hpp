// Runs ops: reads their arguments, lowers them as pure ops, and records what they alias and write.
#pragma once

#include "core/mutation/pure_form.hpp"
#include "core/mutation/store.hpp"

namespace opweave::core {

/// What a front end knows of a value, which may be nothing.
struct Recording {
  Expected type = {};
  std::optional<Layout> layout = {};

  /// The layout of `value`, with its own sizes where PyTorch's may not hold for short axes.
  std::optional<Layout> layout_of(const Value& value, const Model& model) const;
};

/// One op, as a front end asks for it.
struct Operation {
  std::string op;
  Operands arguments = {};
  /// For each argument its keyword, or nothing; may be shorter than `arguments`.
  std::vector<std::string_view> keywords = {};
  /// One for each result, lists flattened. If there are none, the signature tells.
  std::vector<Recording> results = {};
  /// The device whose autocast is on, or nothing. It needs the result's dtype.
  std::string_view autocast_device = {};
  /// From `Session::add_step`; else the op gets a step with no source.
  uint32_t step = no_step;
};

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
