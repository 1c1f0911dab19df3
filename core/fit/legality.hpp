// Whether a node can stand in the model: in its opset, and on its target.
#pragma once

#include "core/emit/emitter.hpp"
#include "core/registry/registry.hpp"

namespace opweave::core {

/// Why a node cannot pass, if it cannot.
using Obstacle = std::optional<std::string>;

class Legality {
 public:
  Legality(Builder& builder, Registry& registry);

  /// Respells a node of opset 26 for the opset being written, where that takes no more than
  /// dropping or adding default attributes.
  Obstacle respell(Node& node, const Types& outputs);
  /// Of a node that is spelled for `schema`.
  Obstacle find_obstacle(const OnnxSchema& schema, const Node& node, const Types& outputs);
  /// Whether the target would rather have the node rewritten.
  bool is_avoided(const Node& node, const Types& outputs);

 private:
  Builder& builder_;
  Registry& registry_;
  /// The target's `avoid` entries for this opset, by op.
  std::unordered_multimap<std::string_view, const Selector*> avoided_;
  /// The ops whose definitions in the two opsets are compatible.
  std::set<const OnnxSchema*> compatible_;
};

/// A node of opset 26 as the rows for its op see it.
Call call_of(Builder& builder, Registry& registry, const Node& node);

}  // namespace opweave::core
