// The one way into the core. A front end calls it op by op, and gets typed values back at once.
#pragma once

#include "core/control/control.hpp"
#include "core/fit/fitter.hpp"
#include "core/session/executor.hpp"
#include "core/session/modules.hpp"

namespace opweave::core {

/// A model in the spelling of opset 26, for `complete` to fit to its opset and target.
struct Draft {
  Model model = {};
  Report report = {};
  /// What the session should have been given as `state`. If it was not, run another.
  StateNames state = {};
  /// The plugins of which a row has won.
  std::set<const Plugin*> winners = {};
};

/// What cannot be lowered goes into the report, and stand-ins take its place. Only faulty options
/// and plugins throw, with Error, and the functions that say so.
class Session {
 public:
  /// The first two must outlive it. The weights named in `state` become inputs.
  Session(const Options& options, Registry& registry, int opset, StateNames state = {});

  Sizes& sizes() { return draft_.model.sizes; }
  const Model& model() const { return draft_.model; }
  Registry& registry() const { return bench_.dispatcher.registry(); }
  Journal& journal() { return journal_; }
  /// Reads, writes and holds tensors and containers.
  Store& store() { return store_; }

  /// The user's inputs come first, in their order.
  Operand input(const std::string& name, const Recording& recording) {
    return boundary_.add({torch::Input::Role::user, name}, recording);
  }
  Operand weight(const torch::Input& weight, const Recording& recording = {}) {
    return boundary_.add(weight, recording);
  }

  /// A place in the source, for the report. In a module that is entered, it needs no module stack.
  uint32_t add_step(Step step);
  /// While this lives, all that is done belongs to the step.
  Setting<uint32_t> at(uint32_t step);

  /// Removes mutation, lowers, and holds the results against what is recorded of them.
  Operand call(const Operation& operation);
  /// A pure op on values, as a part of the step at hand. Throws Declined.
  Value compute(std::string_view op, Values arguments);
  /// Runs `work` for the step at hand. If that declines, `refuse` gives the result instead.
  Operand attempt(const std::function<Operand()>& work,
                  const std::function<Operand(const Declined&)>& refuse);
  /// A piece of the program as an argument of an op, which a row may call.
  Value closure(std::function<Operands(const Operands&)> body);

  /// A number, or a tensor of one element, as a bool. Throws Declined.
  Value to_condition(const Operand& operand);
  /// The value of a bool, if sizes, their ranges and the enclosing arms tell it.
  std::optional<bool> decide(const Value& condition) { return control_.decide(condition); }
  /// See Control. These two throw Declined, so call them within `attempt`.
  Operands branch(const Value& condition, const Arm& if_true, const Arm& if_false) {
    return control_.branch(condition, if_true, if_false);
  }
  Operands loop(const Loop& loop) { return control_.loop(loop); }
  void raise(const std::string& message) { control_.raise(message); }
  /// Makes the model stop where a bool is false. `text` spells it, where its sizes do not.
  void assume(const Value& condition, const std::string& reason, const std::string& text = {});

  /// The scope of a module's call, for names, module rows and local functions.
  ModuleCall enter(ModuleFrame module, const Operands& inputs);
  void leave(const ModuleCall& call, const Operands& outputs);

  /// Hands over the graph, which ends the session. Tensors in `extra` follow all other outputs.
  Draft finish(const std::vector<Output>& outputs, std::vector<Output> extra = {});

 private:
  const Options& options_;
  Draft draft_;
  Journal journal_{draft_.report};
  Workbench bench_;
  Failures failures_{bench_.emitter};
  Store store_{bench_.dispatcher, failures_};
  Executor executor_{store_};
  Control control_{store_};
  Boundary boundary_;
  std::vector<ModuleFrame> modules_;
  size_t steps_taken_ = 0;
};

/// The parts that emit `model` as the options ask.
Workbench make_workbench(Model& model, Journal& journal, Registry& registry, const Options& options,
                         Fitter::Stage stage);

}  // namespace opweave::core
