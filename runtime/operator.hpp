// An op of libtorch's dispatcher, as one fallback node calls it.
#pragma once

#include "runtime/value.hpp"

namespace opweave::runtime {

class Operator {
 public:
  /// `labels` are the node's `arguments`, which say where each input and each None belongs. Throws
  /// if the op is not registered, or does not take such arguments.
  Operator(std::string name, std::string overload, const std::vector<std::string>& labels);

  /// Gives the op's own results, then the new values of the arguments that it wrote. Lists are
  /// flattened, and each value is a tensor or None.
  Values call(const Values& inputs) const;

 private:
  /// The inputs and Nones that make up one argument. Without any, it has its default.
  struct Source {
    std::vector<std::optional<size_t>> inputs;
    bool is_spread = false;
  };

  void bind(const std::vector<std::string>& labels);
  void go_through_python();
  Value argument(size_t position, const Values& inputs) const;

  std::string name_;
  std::string overload_;
  std::string signature_text_;
  Signature signature_;
  std::vector<Source> sources_;
};

}  // namespace opweave::runtime
