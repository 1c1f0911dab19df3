// Whether a node can stand in the model: in its opset, and on its target.
#pragma once

#include "core/emit/emitter.hpp"
#include "core/registry/registry.hpp"

namespace opweave::core {

/// Why a node cannot pass.
struct Hindrance {
  /// The opset, or a key of the target.
  enum class Rule : uint8_t { opset, ops, limits, dtypes, rank };

  std::string reason;
  Rule rule = Rule::opset;
  /// What would lift the target's rule.
  std::string help = {};
};
using Obstacle = std::optional<Hindrance>;

class Legality {
 public:
  /// Which of the target's rules count.
  enum class Rules : uint8_t {
    all,
    /// A pass will narrow float32 for a target that has only float16.
    all_but_float32,
    none
  };

  Legality(Builder& builder, Registry& registry);

  Rules& rules() { return rules_; }
  /// How often the target has been in a node's way.
  size_t refusal_count() const { return refusal_count_; }
  /// The highest rank among the node's tensors if the target's `max_rank` is below it; else 0.
  size_t excess_rank(const Node& node, const Types& outputs) const;

  /// Respells a node of opset 26 for the opset being written, where that takes no more than
  /// dropping or adding default attributes.
  Obstacle respell(Node& node, const Types& outputs);
  /// Of a node that is spelled for `schema`.
  Obstacle find_obstacle(const OnnxSchema& schema, const Node& node, const Types& outputs);
  /// Whether the target would rather have the node rewritten.
  bool is_avoided(const Node& node, const Types& outputs);

 private:
  Obstacle find_target_obstacle(const OnnxSchema& schema, const Node& node, const Types& outputs);
  Obstacle find_denied_dtype(const OnnxSchema& schema, const Node& node, const Types& outputs);
  void respell_axis(Node& node) const;

  Builder& builder_;
  Registry& registry_;
  const Target& target_ = registry_.target();
  Rules rules_ = Rules::all;
  size_t refusal_count_ = 0;
  /// The target's `avoid` entries for this opset, by op.
  std::unordered_multimap<std::string_view, const Selector*> avoided_;
  /// The ops whose definitions in the two opsets are compatible.
  std::set<const OnnxSchema*> compatible_;
};

}  // namespace opweave::core
