// Tries the rows for an op, best first, until one translates it.
#pragma once

#include "core/emit/expected.hpp"
#include "core/lower/patterns.hpp"

namespace opweave::core {

/// One search for a row that translates a call.
struct RowSearch {
  enum class Rows : uint8_t {
    /// All rows for the op.
    all,
    /// Those, and patterns and fallbacks: for an op of the program itself.
    all_and_general,
    /// Those of a priority above 0.
    overrides,
    /// The rest.
    others,
    /// Those of a pass, which are given. A result of the wrong type is their fault, and an Error.
    of_pass
  };

  Rows rows = Rows::all;
  /// The call is a node with a rank above the target's highest.
  bool has_high_rank = false;
  /// One for each result, lists flattened; or none if nothing is known of them.
  std::vector<Expected> expected = {};

  // Filled in by the search:
  std::vector<Attempt> attempts = {};
  std::string help = {};
  bool fell_back = false;

  /// The reasons of the rows that declined, in one line.
  std::string summary() const;
};

class Dispatcher {
 public:
  struct Settings {
    bool assumes_finite = false;
    /// Overrides the versions that plugins give their domains.
    std::map<std::string, int> domain_versions = {};
    /// Such as "pass 'int4'", while one runs.
    std::string stage = {};
  };

  Dispatcher(Emitter& emitter, Registry& registry, Settings settings)
      : emitter_(emitter), registry_(registry), settings_(std::move(settings)) {}

  Emitter& emitter() const { return emitter_; }
  Registry& registry() const { return registry_; }
  const Settings& settings() const { return settings_; }
  Patterns& patterns() { return patterns_; }
  /// While a pass runs: the ops that use each tensor in the graph that it was given.
  std::optional<std::unordered_map<TensorId, std::vector<std::string>>>& users() { return users_; }
  /// The plugins of which a row has won.
  const std::set<const Plugin*>& winners() const { return winners_; }

  /// Gives nothing if every row declines; what they emitted is undone. Throws Error if two plugins
  /// of one priority accept.
  std::optional<Value> try_rows(const Call& call, RowSearch& search);
  /// The same among the given candidates, which are sorted best first.
  std::optional<Value> try_rows(const Call& call, RowSearch& search,
                                std::span<const Candidate> candidates);
  /// For a call from within a translation. Throws Declined.
  Value dispatch(const Call& call);

 private:
  std::optional<Value> attempt(const Call& call, RowSearch& search,
                               std::span<const Candidate> candidates, std::string& reason);
  Value type_by_later_rows(const Call& call, const RowSearch& search,
                           std::span<const Candidate> later, const Value& result);
  void check_for_tie(const Call& call, RowSearch& search, std::span<const Candidate> candidates);
  bool is_running(const Row& row, const Call& call) const;

  Emitter& emitter_;
  Registry& registry_;
  Settings settings_;
  Patterns patterns_{registry_, emitter_.builder(), registry_.patterns()};
  std::optional<std::unordered_map<TensorId, std::vector<std::string>>> users_;
  std::set<const Plugin*> winners_;
};

/// Runs one row, with its promotion and the like. Throws Declined.
Value run_row(Dispatcher& dispatcher, const Row& row, const Call& call);

}  // namespace opweave::core
