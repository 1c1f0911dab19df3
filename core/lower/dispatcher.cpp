#include "core/lower/dispatcher.hpp"

#include <fmt/format.h>

#include "core/build/promotion.hpp"
#include "core/lower/arguments.hpp"

namespace opweave::core {
namespace {

constexpr size_t deepest = 100;

int priority(const Row& row) { return row.plugin->manifest().priority; }
bool is_fallback(const Row& row) { return !row.ops.empty() && row.ops.front() == "*"; }

bool is_untyped(const Model& model, const Value& result) {
  return std::ranges::any_of(result.flattened(), [&](const Value& leaf) {
    return leaf.tensor() != no_tensor && model[leaf.tensor()].type.dtype == DType::unknown;
  });
}

}  // namespace

// An override must reach the op that it overrides with any rank. Other rows may come back to
// themselves with another, as when they add a batch axis.
bool Dispatcher::is_running(const Row& row, const Call& call) const {
  const Model& model = emitter_.model();
  const auto form = [&](const Value& value) {
    const bool has_rank =
        priority(row) <= 0 && value.is_tensor() && model[value.tensor()].type.shape;
    return std::pair(value.is_tensor() ? dtype_of(value, model) : DType::unknown,
                     has_rank ? model[value.tensor()].type.shape->size() : 0);
  };
  return std::ranges::any_of(emitter_.running(), [&](const RunningRow& each) {
    return each.row == &row && each.call->signature == call.signature &&
           std::ranges::equal(Value(each.call->arguments).flattened(),
                              Value(call.arguments).flattened(), {}, form, form);
  });
}

// Of the first candidate. Gives neither a result nor a reason for a row not worth mentioning.
std::optional<Value> Dispatcher::attempt(const Call& call, RowSearch& search,
                                         std::span<const Candidate> candidates,
                                         std::string& reason) {
  const Row& row = *candidates[0].row;
  const Call& own = candidates[0].matched ? *candidates[0].matched : call;
  if (const int opset = emitter_.model().opset; !row.covers(opset)) {
    if (opset < row.since) reason = fmt::format("it needs opset {}", row.since);
    return std::nullopt;
  }
  if (row.needs_finite && !settings_.assumes_finite) return std::nullopt;
  if (row.needs_high_rank && !search.has_high_rank) return std::nullopt;
  const bool is_in_pass = search.rows == RowSearch::Rows::of_pass;
  if (const std::string* name = first_unmet(emitter_.builder(), row.when, own)) {
    const Value* value = own.argument(*name);
    if (search.rows == RowSearch::Rows::all_and_general || is_in_pass)
      reason = fmt::format("its 'when' excludes {} = {}", *name,
                           emitter_.describe(value != nullptr ? *value : Value()));
    return std::nullopt;
  }
  if (is_running(row, own)) return std::nullopt;
  if (emitter_.running().size() >= deepest)
    throw Error("translations of " + own.signature->name + " call each other without end");

  const Emitter::Mark mark = emitter_.mark();
  Value result;
  emitter_.running().push_back({&row, &own, is_in_pass || priority(row) > 0});
  std::optional<Declined> declined = catch_decline([&] { result = run_row(*this, row, own); });
  emitter_.running().pop_back();
  if (!declined) {
    declined = catch_decline([&] {
      if (!search.expected.empty()) {
        result = refine(emitter_, result, search.expected);
      } else if (is_untyped(emitter_.model(), result)) {
        result = type_by_later_rows(call, search, candidates.subspan(1), result);
      }
    });
    if (declined && is_in_pass) {
      throw Error(fmt::format("the row at {} would leave an invalid graph: {}", row.place.format(),
                              declined->what()));
    }
  }
  if (!declined) return result;
  emitter_.roll_back(mark);
  reason = declined->what();
  if (reason.empty()) reason = "it gives no reason";
  if (search.help.empty()) search.help = declined->help();
  return std::nullopt;
}

// Nothing was recorded for this call, so a vendor's node takes the type of what it replaces.
Value Dispatcher::type_by_later_rows(const Call& call, const RowSearch& search,
                                     std::span<const Candidate> later, const Value& result) {
  const Emitter::Mark mark = emitter_.mark();
  RowSearch trial;
  const std::optional<Value> other = try_rows(call, trial, later);
  std::vector<Expected> expected;
  for (const Value& leaf : other ? other->flattened() : Values{})
    expected.push_back(expected_like(leaf, emitter_.model()));
  emitter_.roll_back(mark);
  if (other) return refine(emitter_, result, expected);
  if (search.rows == RowSearch::Rows::all_and_general) return result;
  throw Declined("the type of its result is unknown", "state it with Value::with_type");
}

// The first candidate has won.
void Dispatcher::check_for_tie(const Call& call, RowSearch& search,
                               std::span<const Candidate> candidates) {
  const Row& row = *candidates[0].row;
  for (size_t i = 1; i < candidates.size(); ++i) {
    const Row& rival = *candidates[i].row;
    if (rival.plugin == row.plugin || priority(rival) != priority(row) ||
        is_fallback(rival) != is_fallback(row))
      continue;
    const Emitter::Mark mark = emitter_.mark();
    std::string ignored;
    const bool accepts = attempt(call, search, candidates.subspan(i), ignored).has_value();
    emitter_.roll_back(mark);
    if (!accepts) continue;
    throw Error(fmt::format("plugins '{}' ({}) and '{}' ({}) both translate {} at priority {}",
                            row.plugin->name(), row.place.format(), rival.plugin->name(),
                            rival.place.format(), call.signature->name, priority(row)),
                "give one of them a higher 'priority', or load only one");
  }
}

std::optional<Value> Dispatcher::try_rows(const Call& call, RowSearch& search,
                                          std::span<const Candidate> candidates) {
  for (; !candidates.empty(); candidates = candidates.subspan(1)) {
    const Row& row = *candidates[0].row;
    std::string reason;
    std::optional<Value> result = attempt(call, search, candidates, reason);
    if (!result && reason.empty()) continue;
    // Of a call within a translation, only the reasons are ever shown.
    if (!result || search.rows != RowSearch::Rows::all)
      search.attempts.push_back({row.plugin->name(), row.place.format(), std::move(reason)});
    if (!result) continue;
    check_for_tie(call, search, candidates);
    search.fell_back = is_fallback(row);
    winners_.insert(row.plugin);
    return result;
  }
  return std::nullopt;
}

std::optional<Value> Dispatcher::try_rows(const Call& call, RowSearch& search) {
  using enum RowSearch::Rows;
  std::vector<Candidate> candidates =
      search.rows == all_and_general ? patterns_.match(call) : std::vector<Candidate>{};
  const bool has_patterns = !candidates.empty();
  for (const Row* row : registry_.rows(call.signature->name).candidates) {
    if (search.rows != (priority(*row) > 0 ? others : overrides)) candidates.push_back({row});
  }
  if (has_patterns)
    std::ranges::stable_sort(candidates, std::greater{},
                             [](const Candidate& each) { return priority(*each.row); });
  if (search.rows == all_and_general) {
    for (const Row* row : registry_.fallbacks()) candidates.push_back({row});
  }
  if (!emitter_.running().empty() || search.rows == overrides || search.rows == others)
    return try_rows(call, search, candidates);
  std::optional<Value> result;
  emitter_.gate().defer_if_need_be([&] {
    search.attempts.clear();
    search.help.clear();
    result = try_rows(call, search, candidates);
    return result.has_value();
  });
  return result;
}

Value Dispatcher::dispatch(const Call& call) {
  RowSearch search;
  if (std::optional<Value> result = try_rows(call, search)) return *result;
  const std::string& op = call.signature->name;
  if (!search.attempts.empty())
    throw Declined(fmt::format("in {}: {}", op, search.summary()), search.help);
  const std::string arguments = emitter_.describe(call.arguments);
  throw Declined(fmt::format("it needs {}({}), which no row translates", op,
                             arguments.substr(1, arguments.size() - 2)));
}

std::string RowSearch::summary() const {
  constexpr size_t longest = 600;
  std::string text;
  for (const Attempt& attempt : attempts) {
    if (text.size() < longest && text.find(attempt.reason) == std::string::npos)
      text += (text.empty() ? "" : "; ") + attempt.reason;
  }
  return text;
}

}  // namespace opweave::core
