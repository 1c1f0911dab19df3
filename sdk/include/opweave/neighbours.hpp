// The nodes around a tensor.
#pragma once

#include <opweave/value.hpp>
#include <string_view>

namespace opweave {

/// A standard node that has been emitted, spelled as in opset 26.
class Producer {
 public:
  explicit Producer(Value parts) : parts_(parts) {}

  /// Such as "onnx::Cast".
  std::string op() const { return parts_[0].to_string(); }
  /// An input or an attribute by its ONNX name, with defaults filled in.
  Value argument(std::string_view name) const {
    for (const int64_t i : iota(0, parts_[1].length())) {
      if (parts_[1][i].to_string() == name) return parts_[2][i];
    }
    decline(op() + " has no argument '" + std::string(name) + "'");
  }

 private:
  Value parts_;
};

/// Nothing for an input, a constant, or the result of a node of another domain.
inline std::optional<Producer> producer(Value tensor) {
  const Value parts = Value::from_handle(detail::host->producer(detail::call, tensor.handle()));
  return parts.is_none() ? std::nullopt : std::optional(Producer(parts));
}

/// The same, provided that it is this op.
inline std::optional<Producer> producer(Value tensor, std::string_view op) {
  const std::optional<Producer> found = producer(tensor);
  return found && found->op() == op ? found : std::nullopt;
}

/// Only in a pass: the op of each use of a tensor in the graph that the pass was given, such as
/// "onnx::Relu", and "output" for each graph that returns it.
inline std::vector<std::string> users(Value tensor) {
  std::vector<std::string> ops;
  for (const Value op :
       Value::from_handle(detail::host->users(detail::call, tensor.handle())).items()) {
    ops.push_back(op.to_string());
  }
  return ops;
}

}  // namespace opweave
