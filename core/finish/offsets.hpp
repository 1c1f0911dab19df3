// ONNX Runtime 1.26 takes a layer norm's variance as the mean square less the squared mean, which
// leaves no digits where the mean dwarfs the deviation. Raw measurements may be like that; what has
// come through a learned layer is not.
#pragma once

#include "core/graph/model.hpp"

namespace opweave::core {

/// Tells which tensors may have a large offset that all their elements share.
class Offsets {
 public:
  explicit Offsets(const Model& model);

  bool has(TensorId id) const { return id != no_tensor && found_[static_cast<size_t>(id)]; }

 private:
  void follow(const Graph& graph);
  bool arrives_at(const Node& node) const;
  void note(const std::vector<TensorId>& ids);

  const Model& model_;
  std::vector<bool> found_;
};

}  // namespace opweave::core
