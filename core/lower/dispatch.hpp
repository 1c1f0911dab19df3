// Tries the rows for an op, best first, until one translates it.
#pragma once

#include "core/lower/expected.hpp"

namespace opweave::core {

struct Request {
  enum class Rows : uint8_t {
    /// All rows for the op.
    all,
    /// Those, and patterns and fallbacks: for an op of the program itself.
    all_and_general,
    /// Those of a priority above 0.
    overrides,
    others
  };

  Rows rows = Rows::all;
  /// One for each result, lists flattened; or none if nothing is known of them.
  std::vector<Expected> expected = {};

  // Filled in by dispatching:
  std::vector<Attempt> attempts = {};
  std::string help = {};
  bool fell_back = false;
};

/// A row, with the arguments that it would run on.
struct Candidate {
  const Row* row;
  std::shared_ptr<const Call> matched = {};
};

/// Gives nothing if every row declines; what they emitted is undone. Throws Error if two plugins of
/// one priority accept.
std::optional<Value> try_dispatch(Lowering& lowering, const Call& call, Request& request);
/// The same among the given candidates, which are sorted best first.
std::optional<Value> try_candidates(Lowering& lowering, const Call& call,
                                    std::span<const Candidate> candidates, Request& request);
/// For a call from within a translation. Throws Declined.
Value dispatch(Lowering& lowering, const Call& call);

/// Runs one row, with its promotion and the like. Throws Declined.
Value run_row(Lowering& lowering, const Row& row, const Call& call);

/// The reasons of rows that declined, in one line.
std::string summarize(const std::vector<Attempt>& attempts);

}  // namespace opweave::core
