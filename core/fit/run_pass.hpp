// Puts each node of the folded graph to the rows of a pass.
#pragma once

#include "core/fit/fitter.hpp"

namespace opweave::core {

struct PassRows {
  /// Each best first. A node is put to the patterns that end in it before the rows for its op.
  std::vector<const Row*> patterns = {}, ops = {};
  NamedValues options = {};
};

struct PassOutcome {
  /// How many nodes were replaced.
  size_t count = 0;
  /// Why rows declined the first node that any was tried for.
  std::string first_reason = {};
};

/// Whether the model has all the ops that one of these patterns names.
bool may_match(const Model& model, const std::vector<const Row*>& patterns);

/// Emits the model's graph anew on a bench that drafts. Throws Error if a row is faulty.
PassOutcome run_pass(Workbench& bench, const PassRows& rows);

}  // namespace opweave::core
