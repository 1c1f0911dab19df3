// The model's inputs, weights and outputs.
#pragma once

#include "core/graph/program.hpp"
#include "core/session/executor.hpp"
#include "core/session/options.hpp"

namespace opweave::core {

/// The names of weights.
using StateNames = std::set<std::string>;

struct Output {
  /// The key or field that the model returns it under, if any.
  std::string name;
  Operand operand;
};

class Boundary {
 public:
  /// The weights in `state` become inputs.
  Boundary(Store& store, const Options& options, StateNames state)
      : store_(store), options_(options), state_(std::move(state)) {}

  /// Of any role but `unused`. The user's inputs must come first, and take their names from the
  /// options where those give any.
  Operand add(const torch::Input& input, const Recording& recording);
  /// Null if there is no input or weight of this name.
  const Operand* find(const std::string& name) const;
  const Options& options() const { return options_; }
  /// Ends the graph. `extra` follows the outputs and the state. Gives the weights that should be in
  /// `state`: all that is written, or if it is in there already, what proves to be state.
  StateNames finish(const std::vector<Output>& outputs, const std::vector<Output>& extra);

 private:
  struct Entry {
    torch::Input input;
    Operand operand;
    Storage* storage = nullptr;
    Value first_value = {};
    /// If it is an input of the graph.
    TensorId tensor = no_tensor;
  };

  Value add_input(Entry& entry, const std::string& name, const Expected& type);
  Value add_weight(Entry& entry, const Expected& type);
  void add_output(std::string name, Value value);
  void name_output_axis(const AxisName& given);
  StateNames add_updates(std::vector<const Entry*>& updated);

  Store& store_;
  Emitter& emitter_ = store_.emitter();
  Model& model_ = emitter_.model();
  const Options& options_;
  StateNames state_;
  std::deque<Entry> entries_;
  std::map<std::string, const Entry*> by_name_;
  std::map<const Blob*, std::vector<const Entry*>> by_blob_;
  std::vector<std::pair<TensorId, Value>> user_inputs_;
  Values values_;
  std::vector<std::string> names_;
};

/// Replaces the first of `names` by those given. `what` is "input" or "output". Throws Error.
void rename(std::vector<std::string>& names, const std::vector<std::string>& given,
            const char* what);
/// The position that `given`, a name or a number, has among `names`. Throws Error.
size_t find_position(const std::string& given, const std::vector<std::string>& names,
                     const char* what);

/// Checks what their types assume. `inputs` are the user's, in order, each with its value. Throws
/// Declined.
void check_input_sizes(Emitter& emitter, const std::vector<std::pair<TensorId, Value>>& inputs,
                       const std::vector<AxisName>& names);

}  // namespace opweave::core
