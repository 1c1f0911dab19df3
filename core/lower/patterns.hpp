// Matches patterns against the ops that computed a call's arguments.
#pragma once

#include "core/build/builder.hpp"
#include "core/registry/registry.hpp"

namespace opweave::core {

/// A row, with the arguments that it would run on if they are not the call's own.
struct Candidate {
  const Row* row;
  std::shared_ptr<const Call> matched = {};
};

class Patterns {
 public:
  /// `rows` are sorted best first, and must outlive it.
  Patterns(Registry& registry, const Builder& builder, const std::vector<const Row*>& rows)
      : registry_(registry), builder_(builder), rows_(rows) {}

  /// The patterns that end in this call, each with its variables bound, best first.
  std::vector<Candidate> match(const Call& call) const;
  /// Notes that an op of the program, or a node of the graph, gave this result.
  void note_producer(const Call& call, const Value& result);

 private:
  class Matcher;
  struct Producer {
    std::shared_ptr<const Call> call;
    /// Which of the op's several results the tensor is.
    std::optional<size_t> position;
  };

  Registry& registry_;
  const Builder& builder_;
  const std::vector<const Row*>& rows_;
  std::unordered_map<TensorId, std::vector<Producer>> producers_;
};

}  // namespace opweave::core
