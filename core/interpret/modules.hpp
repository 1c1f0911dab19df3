// Replaces whole calls of modules by the rows for their classes.
#pragma once

#include "core/interpret/interpreter.hpp"

namespace opweave::core {

/// A module's ops are lowered like any others. After its last one the row's results take the place
/// of its outputs, and what only served those is dead.
class ModuleCalls {
 public:
  ModuleCalls(Interpreter& interpreter, const torch::Graph& graph);

  /// To be called around each of the graph's nodes.
  void before(size_t node);
  void after(size_t node, uint32_t step);

 private:
  struct Match {
    ModuleFrame module;
    std::vector<const Row*> rows;
    size_t first = 0, last = 0;
    std::vector<torch::VariableId> inputs = {}, outputs = {};
    /// Why no row can be used.
    std::string obstacle = {};
    Values arguments = {};
  };

  void find_matches();
  void find_boundary(Match& match, const std::unordered_map<torch::VariableId, size_t>& last_uses);
  Candidate candidate(const Match& match, const Row& row);
  void replace(Match& match, uint32_t step);

  Interpreter& interpreter_;
  const torch::Graph& graph_;
  std::deque<Match> matches_;
  std::multimap<size_t, Match*> by_first_, by_last_;
};

}  // namespace opweave::core
