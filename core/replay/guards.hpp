// What PyTorch assumed of the inputs' sizes while it captured a program.
#pragma once

#include "core/session/session.hpp"

namespace opweave::core {

class Guards {
 public:
  Guards(const torch::Program& program, Session& session)
      : program_(program), session_(session), sizes_(session.sizes()) {}

  /// Checks the program's own list. `inputs` has the value of each of its inputs.
  void check_listed(const Values& inputs);
  /// Checks the node if it asserts something of sizes alone, which makes it a deferred guard.
  void note(const torch::Node& node, const Operation& operation);

 private:
  void check(const Value& condition, const std::string& text);
  /// Whether it follows from what PyTorch assumes of every axis: that it is longer than 1.
  bool is_usual(Size condition);
  bool is_axis(Size size);
  Value evaluate(const Formula& formula, const Values& inputs);

  const torch::Program& program_;
  Session& session_;
  Sizes& sizes_;
  /// The numbers that follow from the inputs' sizes alone.
  std::set<torch::VariableId> from_sizes_;
  std::set<Size> axes_;
  /// For each symbol of the inputs, one that is at least 2.
  std::map<uint32_t, Size> long_sizes_;
};

}  // namespace opweave::core
