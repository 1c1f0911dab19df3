// Walks the Torch graph once, node by node, and lowers each op as it comes. Regions are inlined and
// mutation is removed on the way, where dtypes and sizes are known even if none were recorded.
#pragma once

#include "core/interpret/failures.hpp"
#include "core/interpret/recorded.hpp"
#include "core/lower/dispatch.hpp"
#include "core/mutation/memory.hpp"
#include "core/mutation/pure_form.hpp"

namespace opweave::core {

namespace script {
struct Object;
struct State;
}  // namespace script

/// What a variable or an argument holds: a tensor in memory, a list, a container of TorchScript's,
/// or any other value.
struct Slot {
  Value value = {};
  Reference* tensor = nullptr;
  std::shared_ptr<std::vector<Slot>> list = {};
  std::shared_ptr<script::Object> object = {};

  static Slot of_list(std::vector<Slot> items) {
    return {.list = std::make_shared<std::vector<Slot>>(std::move(items))};
  }
  /// The items of nested lists in order, or the slot itself.
  std::vector<Slot> flattened() const;
};
using Slots = std::vector<Slot>;

/// One op to run.
struct Operation {
  std::string op;
  Slots arguments = {};
  std::vector<std::string_view> keywords = {};
  /// What was recorded of each result, lists flattened; null for a None.
  std::vector<const torch::Variable*> results = {};
};

class Interpreter {
 public:
  Interpreter(const torch::Program& program, Lowering& lowering);

  Slot& operator[](torch::VariableId id) { return slots_[static_cast<size_t>(id)]; }
  Slot evaluate(const torch::Argument& argument);
  /// Runs a graph whose inputs are bound, and gives its outputs.
  Slots run(const torch::Graph& graph);
  /// The same, binding its inputs by position first.
  Slots call(const torch::Graph& graph, const Slots& arguments);
  /// Gives the op's results: one slot, which is a list if there are several. An op that fails gives
  /// stand-ins.
  Slot execute(const Operation& operation);

  /// The present value; a stand-in if it cannot be told.
  Value read(const Slot& slot);
  /// Writes to a tensor, casting to its dtype. If that fails, its storage holds a stand-in.
  void write(const Slot& slot, const Value& value, bool is_uniform = false);
  /// Gives each tensor in the value a storage of its own.
  Slot hold(const Value& value, const torch::Variable* recorded = nullptr);

  const torch::Program& program;
  Lowering& lowering;
  Recorded recorded;
  Memory memory;
  Failures failures;
  /// The device whose autocast is on, or nothing.
  std::string autocast_device;
  std::vector<bool> is_used;
  struct Assertion {
    Value condition;
    std::string text;
    uint32_t step;
  };
  /// Those on the inputs' sizes alone.
  std::vector<Assertion> assertions;
  /// For `Options::expose_intermediates`: each tensor by its name, as it was first computed.
  std::vector<std::pair<std::string, Value>> intermediates;
  std::map<const Signature*, std::optional<PureForm>> pure_forms;
  /// Made up for ops that have none.
  std::deque<Signature> guessed_signatures;
  /// For views that no node takes.
  std::deque<torch::Variable> made_up_variables;
  /// Made on first use.
  std::shared_ptr<script::State> script;

 private:
  void run(const torch::Node& node);
  void assign(const torch::Argument& target, const Slot& slot);
  void assign_results(const torch::Node& node, const Slot& result);
  Values call_purely(const torch::Graph& graph, const Values& arguments);

  void note_assertion(const torch::Node& node, const Operation& operation);

  Slots slots_;
  /// The numbers that follow from the inputs' sizes alone.
  std::set<torch::VariableId> from_sizes_;
  std::unordered_map<const torch::Node*, uint32_t> steps_;
  size_t executed_ = 0;
};

/// Runs a node that is no op but a wrapper, such as a `no_grad` region; gives nothing for any
/// other.
std::optional<Slot> run_region(Interpreter& interpreter, const torch::Node& node,
                               const Operation& operation);
/// Casts the arguments as autocast did when the result was recorded.
void apply_autocast(Interpreter& interpreter, Call& call, const torch::Variable* result);

/// A tensor's whole storage as a vector in the order of memory, and its own offset there. Throws
/// Declined if the layout is not known.
std::pair<Slot, Size> whole_storage(Interpreter& interpreter, const Slot& tensor);

}  // namespace opweave::core
