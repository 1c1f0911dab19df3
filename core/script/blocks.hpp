// What a block of TorchScript leaves behind: its results, and its changes to what was there before.
#pragma once

#include "core/script/form.hpp"

namespace opweave::core::script {

/// Everything that has to cross the boundary of an If or a Loop.
struct Effects {
  std::vector<Form> results = {};
  /// By their serial numbers.
  std::map<size_t, std::pair<ObjectPointer, Form>> objects = {};
  Memory::Changes memory = {};
};

/// Lowers a block on trial, and undoes all of it. Gives nothing if the block raises an exception.
std::optional<Effects> rehearse(Interpreter& interpreter, const std::function<Slots()>& block);
/// What covers both. A thing that only one changes has its present form in the other.
Effects join(Interpreter& interpreter, const Effects& a, const Effects& b);
bool is_equivalent(const Effects& a, const Effects& b);

/// The tensors and sequences that carry these results, and the present state of all that changes.
Values pack(Interpreter& interpreter, const Slots& results, const Effects& effects);
/// Sets that state from such tensors, and gives the results.
Slots unpack(Interpreter& interpreter, const Effects& effects,
             const std::function<TensorId()>& next);
/// The same from a node's outputs. While rehearsing no node is needed, and `emit` is not called.
Slots unpack_outputs(Interpreter& interpreter, const Effects& effects,
                     const std::function<Values()>& emit);

const torch::Graph& block_at(const torch::Node& node, size_t from_last);
/// A number of this kind, which is a stand-in if the slot holds one.
Value number_in(Interpreter& interpreter, const Slot& slot, Value::Kind kind);
/// Ends the innermost graph.
Value finish_subgraph(Interpreter& interpreter, const Values& outputs);

}  // namespace opweave::core::script
