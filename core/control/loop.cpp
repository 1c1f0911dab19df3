#include <algorithm>

#include "core/control/control.hpp"
#include "core/lower/invoke.hpp"

namespace opweave::core {
namespace {

// Unrolling keeps sizes and lists static, but copies the body.
constexpr int64_t most_rounds_by_choice = 16;
constexpr size_t most_nodes_by_choice = 2000;
constexpr int64_t most_rounds = 4096;

bool is_true(const Value& condition) { return condition.same_as(Value::boolean(true)); }

bool has_problem(const JoinedType& type) {
  return !type.identity &&
         (type.kind == JoinedType::Kind::broken || std::ranges::any_of(type.items, has_problem));
}

}  // namespace

class Control::LoopLowering {
 public:
  LoopLowering(Control& control, const Loop& loop) : control_(control), loop_(loop) {}

  Operands run() {
    if (std::optional<Operands> results = unroll(false)) return *results;
    const std::optional<Effects> effects = settle();
    // A body that always raises never runs.
    if (!effects) return loop_.initial;
    if (std::optional<Operands> results = is_clean_ ? std::nullopt : unroll(true)) return *results;
    const std::function<TensorId()> next = control_.outputs_of([&] { return emit(*effects); });
    Operands results = unpack(store_, *effects, next);
    const Size rounds =
        is_counted_ ? builder_.sizes().max(loop_.limit, 0) : builder_.sizes().unknown();
    for (JoinedType type : stacked_) {
      if (type.leaf.shape) type.leaf.shape->insert(type.leaf.shape->begin(), rounds);
      results.push_back(unpack(store_, type, [&] { return with_item_sizes(next(), type.leaf); }));
    }
    return results;
  }

 private:
  std::optional<Operands> unroll(bool is_needed) {
    Loop::Round last{loop_.starts, loop_.initial};
    if (!loop_.may_unroll || !last.goes_on.is_constant_number()) return std::nullopt;
    if (!loop_.limit.is_static() && is_true(last.goes_on)) return std::nullopt;
    Store::Trial trial(store_);
    KnownConditions known = control_.known_;
    for (int64_t round = 0; loop_.limit.is_static() && round < loop_.limit.value(); ++round) {
      if (last.goes_on.is_constant_number() && !is_true(last.goes_on)) break;
      const size_t nodes = is_needed ? 0 : trial.emitted_nodes();
      if (!is_true(last.goes_on) || round == most_rounds ||
          nodes > (round < most_rounds_by_choice ? most_nodes_by_choice : 0)) {
        control_.known_ = std::move(known);
        return std::nullopt;
      }
      last = loop_.body(round, last.carried);
    }
    trial.commit();
    return last.carried;
  }

  // In a subgraph that has just begun. A condition that stays true becomes the body's own input.
  Loop::Round run_body(const Effects& effects) {
    const Size number = builder_.sizes().unknown();
    builder_.add_source(number, {builder_.add_input({DType::int64, Shape()})});
    const TensorId running = builder_.add_input({DType::boolean, Shape()});
    Loop::Round round =
        loop_.body(number, unpack(store_, effects, [&] { return builder_.add_input({}); }));
    if (round.carried.size() != loop_.initial.size())
      throw Declined("its body carries another number of values than it is given");
    is_counted_ = is_true(loop_.starts) && is_true(round.goes_on) && loop_.limit != Range().highest;
    if (is_true(round.goes_on)) round.goes_on = running;
    stacked_.clear();
    for (const Operand& each : round.stacked) {
      if (!is_identical(each, {}) && each.tensor == nullptr)
        throw Declined("it can stack only tensors");
      stacked_.push_back(each.tensor == nullptr ? joined_type_of(store_, each)
                                                : as_item(store_, joined_type_of(store_, each)));
      stacked_.back().tensors.clear();
    }
    return round;
  }

  // Widens the types of what is carried until a round of the body gives nothing new.
  std::optional<Effects> settle() {
    Effects effects;
    for (const Operand& operand : loop_.initial)
      effects.results.push_back(joined_type_of(store_, operand));
    for (bool is_first = true;; is_first = false) {
      const size_t failures = store_.failures().count();
      const std::optional<Effects> seen =
          control_.rehearse([&] { return run_body(effects).carried; });
      if (!seen) return is_first ? std::nullopt : std::optional(effects);
      Effects wider = join(store_, effects, *seen);
      is_clean_ = failures == store_.failures().count() &&
                  std::ranges::none_of(wider.results, has_problem) &&
                  std::ranges::none_of(wider.objects, [](const auto& entry) {
                    return has_problem(entry.second.second);
                  });
      if (is_equivalent(effects, wider)) return wider;
      effects = std::move(wider);
    }
  }

  Values emit(const Effects& effects) {
    const Values initial = pack(store_, loop_.initial, effects);
    if (initial.empty() && stacked_.empty()) return {};
    const Value body = control_.emit_subgraph([&] {
      const Loop::Round round = run_body(effects);
      Values outputs = pack(store_, round.carried, effects);
      outputs.insert(outputs.begin(), round.goes_on);
      for (size_t i = 0; i < stacked_.size(); ++i)
        pack(store_, round.stacked[i], stacked_[i], outputs);
      return outputs;
    });
    const Value limit = loop_.limit == Range().highest ? Value() : loop_.limit;
    return invoke(store_.dispatcher(), "prim::Loop", {limit, loop_.starts, initial, body})
        .flattened();
  }

  // After no round at all, a runtime knows only the static sizes of what would have been stacked.
  TensorId with_item_sizes(TensorId stacked, const Expected& type) {
    if (!is_counted_ || control_.rehearsals_ > 0 || !type.shape ||
        builder_.sizes().range(loop_.limit).lowest > 0)
      return stacked;
    Shape sizes;
    for (const std::optional<Size>& size : *type.shape) {
      if (!size) return stacked;
      sizes.push_back(*size);
    }
    if (std::all_of(sizes.begin() + 1, sizes.end(), std::mem_fn(&Size::is_static))) return stacked;
    return emitter_.emit("Reshape", {stacked, builder_.add_sizes(sizes)},
                         {{"allowzero", int64_t{1}}}, Spelling::verbatim);
  }

  Control& control_;
  const Loop& loop_;
  Store& store_ = control_.store_;
  Emitter& emitter_ = control_.emitter_;
  Builder& builder_ = emitter_.builder();
  // As of the last time that the body ran:
  std::vector<JoinedType> stacked_;
  /// Whether it makes exactly `limit` rounds.
  bool is_counted_ = false;
  /// Whether the body could be lowered with the widest types.
  bool is_clean_ = true;
};

Operands Control::loop(const Loop& loop) { return LoopLowering(*this, loop).run(); }

}  // namespace opweave::core
