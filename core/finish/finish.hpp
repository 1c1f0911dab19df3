// What is done to the whole graph before it can be written.
#pragma once

#include "core/diagnostics/journal.hpp"
#include "core/graph/model.hpp"
#include "core/registry/manifest.hpp"

namespace opweave::core {

/// A tensor that the model writes, as an input of the graph and as an output.
struct Update {
  TensorId before, after;
};

/// For each update, whether it is state: its old value reaches one of the first `output_count`
/// outputs, perhaps through other state, and its new value depends on the data of some input.
std::vector<bool> find_state(const Model& model, size_t output_count,
                             const std::vector<Update>& updates);

/// Gives every tensor in use, and every node, a name of its own. Those that have one keep it if
/// they can.
void assign_names(Model& model, const Report& report);

/// Drops the domains that no node uses, and chooses the IR version.
void settle_versions(Model& model);

/// Computes in int32 wherever ONNX does not demand int64. Reports the constants that do not fit.
void narrow_int64(Model& model, const Target& target, Report& report);

/// Reports outputs of unknown type, and what the target cannot run.
void check_model(const Model& model, const Target& target, Report& report);

/// Moves the nodes of each call of these module classes into a local function.
void extract_functions(Model& model, const std::vector<std::string>& classes, const Report& report);

/// Calls `visit` on each input and output of each graph and node, in the order in which they run.
template <class Visit>
void for_each_use(const Graph& graph, const Visit& visit, const Node* owner = nullptr) {
  for (const TensorId id : graph.inputs) visit(id, owner);
  for (const Node& node : graph.nodes) {
    for (const TensorId id : node.inputs) {
      if (id != no_tensor) visit(id, &node);
    }
    for_each_subgraph(node, [&](const Graph& inner) { for_each_use(inner, visit, &node); });
    for (const TensorId id : node.outputs) {
      if (id != no_tensor) visit(id, &node);
    }
  }
}

}  // namespace opweave::core
