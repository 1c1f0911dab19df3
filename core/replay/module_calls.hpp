// Finds the calls of modules that have rows, which a program keeps only as notes on its nodes.
#pragma once

#include "core/session/session.hpp"

namespace opweave::core {

class ModuleCalls {
 public:
  /// `variables` holds what each of the program's variables is, as the walk goes on.
  ModuleCalls(const torch::Program& program, const torch::Graph& graph, Session& session,
              const Operands& variables);

  /// To be called around each of the graph's nodes, at its step.
  void before(size_t node);
  void after(size_t node);

 private:
  struct Match {
    ModuleCall call;
    size_t first = 0, last = 0;
    std::vector<torch::VariableId> inputs = {}, outputs = {};
  };

  void find_matches();
  void find_boundary(Match& match, const std::unordered_map<torch::VariableId, size_t>& last_uses);
  const Operand& operator[](torch::VariableId id) const {
    return variables_[static_cast<size_t>(id)];
  }
  Operands operands(const std::vector<torch::VariableId>& ids) const;

  const torch::Program& program_;
  const torch::Graph& graph_;
  Session& session_;
  const Operands& variables_;
  std::deque<Match> matches_;
  std::multimap<size_t, Match*> by_first_, by_last_;
};

}  // namespace opweave::core
