#include "core/lower/dispatch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/build/promotion.hpp"
#include "core/lower/conditions.hpp"
#include "core/lower/patterns.hpp"

namespace opweave::core {
namespace {

constexpr size_t deepest = 100;

int priority(const Row& row) { return row.plugin->manifest().priority; }
bool is_fallback(const Row& row) { return !row.ops.empty() && row.ops.front() == "*"; }

// An override must reach the op that it overrides with any rank. Other rows may come back to
// themselves with another, as when they add a batch axis.
bool is_running(const Lowering& lowering, const Row& row, const Call& call) {
  const auto form = [&](const Value& value) {
    const bool has_rank =
        priority(row) <= 0 && value.is_tensor() && lowering.model[value.tensor()].type.shape;
    return std::pair(value.is_tensor() ? dtype_of(value, lowering.model) : DType::unknown,
                     has_rank ? lowering.model[value.tensor()].type.shape->size() : 0);
  };
  return std::ranges::any_of(lowering.running, [&](const Lowering::Running& each) {
    return each.row == &row && each.call->signature == call.signature &&
           std::ranges::equal(Value(each.call->arguments).flattened(),
                              Value(call.arguments).flattened(), {}, form, form);
  });
}

bool is_untyped(const Lowering& lowering, const Value& result) {
  return std::ranges::any_of(result.flattened(), [&](const Value& leaf) {
    return leaf.tensor() != no_tensor && lowering.model[leaf.tensor()].type.dtype == DType::unknown;
  });
}

class Dispatcher {
 public:
  Dispatcher(Lowering& lowering, const Call& call, std::span<const Candidate> candidates,
             Request& request)
      : lowering_(lowering), call_(call), candidates_(candidates), request_(request) {}

  std::optional<Value> run() {
    for (size_t i = 0; i < candidates_.size(); ++i) {
      const Row& row = *candidates_[i].row;
      Attempt attempt;
      const std::optional<Value> result = attempt_candidate(i, attempt.reason);
      if (!result && attempt.reason.empty()) continue;
      attempt.plugin = row.plugin->name();
      attempt.row = row.place.format();
      request_.attempts.push_back(std::move(attempt));
      if (!result) continue;
      check_for_tie(i);
      request_.fell_back = is_fallback(row);
      lowering_.winners.insert(row.plugin);
      return result;
    }
    return std::nullopt;
  }

 private:
  // Gives neither a result nor a reason for a row that is not worth mentioning.
  std::optional<Value> attempt_candidate(size_t position, std::string& reason) {
    const Row& row = *candidates_[position].row;
    const Call& call = candidates_[position].matched ? *candidates_[position].matched : call_;
    const bool explains = request_.rows == Request::Rows::all_and_general;
    if (!row.covers(lowering_.model.opset)) {
      if (lowering_.model.opset < row.since) reason = fmt::format("it needs opset {}", row.since);
      return std::nullopt;
    }
    if (row.needs_finite && !lowering_.assumes_finite()) return std::nullopt;
    if (const std::string* name = first_unmet(lowering_, row.when, call)) {
      const Value* value = call.argument(*name);
      if (explains)
        reason = fmt::format("its 'when' excludes {} = {}", *name,
                             lowering_.describe(value != nullptr ? *value : Value()));
      return std::nullopt;
    }
    if (is_running(lowering_, row, call)) return std::nullopt;
    if (lowering_.running.size() >= deepest)
      throw Error("translations of " + call.signature->name + " call each other without end");

    const Lowering::Mark mark = lowering_.mark();
    Value result;
    const std::optional<Declined> declined = catch_decline([&] {
      result = run_guarded(row, call);
      if (!request_.expected.empty()) {
        result = refine(lowering_, result, request_.expected);
      } else if (is_untyped(lowering_, result)) {
        result = type_by_later_rows(result, position);
      }
    });
    if (!declined) return result;
    lowering_.roll_back(mark);
    reason = declined->what();
    if (reason.empty()) reason = "it gives no reason";
    if (request_.help.empty()) request_.help = declined->help();
    return std::nullopt;
  }

  Value run_guarded(const Row& row, const Call& call) {
    lowering_.running.push_back({&row, &call});
    struct Pop {
      Lowering& lowering;
      ~Pop() { lowering.running.pop_back(); }
    } const pop{lowering_};
    return run_row(lowering_, row, call);
  }

  // Nothing was recorded for this call, so a vendor's node takes the type of what it replaces.
  Value type_by_later_rows(const Value& result, size_t position) {
    const Lowering::Mark mark = lowering_.mark();
    Request trial;
    const auto other = Dispatcher(lowering_, call_, candidates_.subspan(position + 1), trial).run();
    std::vector<Expected> expected;
    for (const Value& leaf : other ? other->flattened() : Values{})
      expected.push_back(expected_like(leaf, lowering_.model));
    lowering_.roll_back(mark);
    if (other) return refine(lowering_, result, expected);
    if (request_.rows == Request::Rows::all_and_general) return result;
    throw Declined("the type of its result is unknown", "state it with Value::with_type");
  }

  void check_for_tie(size_t winner) {
    const Row& row = *candidates_[winner].row;
    for (size_t i = winner + 1; i < candidates_.size(); ++i) {
      const Row& rival = *candidates_[i].row;
      if (rival.plugin == row.plugin || priority(rival) != priority(row) ||
          is_fallback(rival) != is_fallback(row))
        continue;
      const Lowering::Mark mark = lowering_.mark();
      std::string ignored;
      const bool accepts = attempt_candidate(i, ignored).has_value();
      lowering_.roll_back(mark);
      if (!accepts) continue;
      throw Error(fmt::format("plugins '{}' ({}) and '{}' ({}) both translate {} at priority {}",
                              row.plugin->name(), row.place.format(), rival.plugin->name(),
                              rival.place.format(), call_.signature->name, priority(row)),
                  "give one of them a higher 'priority', or load only one");
    }
  }

  Lowering& lowering_;
  const Call& call_;
  std::span<const Candidate> candidates_;
  Request& request_;
};

}  // namespace

std::optional<Value> try_candidates(Lowering& lowering, const Call& call,
                                    std::span<const Candidate> candidates, Request& request) {
  return Dispatcher(lowering, call, candidates, request).run();
}

std::optional<Value> try_dispatch(Lowering& lowering, const Call& call, Request& request) {
  const bool is_general = request.rows == Request::Rows::all_and_general;
  std::vector<Candidate> candidates =
      is_general ? match_patterns(lowering, call) : std::vector<Candidate>{};
  const bool has_patterns = !candidates.empty();
  for (const Row* row : lowering.registry.rows(call.signature->name).candidates) {
    if (request.rows != (priority(*row) > 0 ? Request::Rows::others : Request::Rows::overrides))
      candidates.push_back({row});
  }
  if (has_patterns) {
    std::ranges::stable_sort(candidates, std::greater{},
                             [](const Candidate& each) { return priority(*each.row); });
  }
  if (is_general) {
    for (const Row* row : lowering.registry.fallbacks()) candidates.push_back({row});
  }
  return try_candidates(lowering, call, candidates, request);
}

Value dispatch(Lowering& lowering, const Call& call) {
  Request request;
  if (std::optional<Value> result = try_dispatch(lowering, call, request)) return *result;
  const std::string& op = call.signature->name;
  if (request.attempts.empty()) {
    std::string arguments = lowering.describe(call.arguments);
    throw Declined(fmt::format("it needs {}({}), which no row translates", op,
                               arguments.substr(1, arguments.size() - 2)));
  }
  throw Declined(fmt::format("in {}: {}", op, summarize(request.attempts)), request.help);
}

std::string summarize(const std::vector<Attempt>& attempts) {
  constexpr size_t longest = 600;
  std::string text;
  for (const Attempt& attempt : attempts) {
    if (text.size() < longest && text.find(attempt.reason) == std::string::npos)
      text += (text.empty() ? "" : "; ") + attempt.reason;
  }
  return text;
}

}  // namespace opweave::core
