#include "core/lower/patterns.hpp"

#include <algorithm>

#include "core/emit/conversions.hpp"
#include "core/lower/arguments.hpp"

namespace opweave::core {
namespace {

// An op that changes nothing gives back its input, so one tensor can have many producers.
constexpr size_t most_producers = 8;

/// Whether a node's attribute of no default says just what leaving it out would.
bool is_implied(const Call& call, const std::string& name, const Value& value) {
  const auto is_all = [&](int64_t wanted) {
    return std::ranges::all_of(value.flattened(),
                               [&](const Value& item) { return item.same_as(Size(wanted)); });
  };
  if (name == "strides" || name == "dilations") return is_all(1);
  if (name == "pads" || name == "output_padding") return is_all(0);
  return name == "kernel_shape" && call.argument("W") != nullptr;
}

/// In a node, a number is a constant tensor or a float32 attribute, and has been rounded to that.
bool is_rounded(const Builder& builder, const Value& literal, const Value& value) {
  if (!literal.is_constant_number()) return false;
  const double number = literal.number().real();
  if (value.kind() == Value::Kind::floating)
    return value.is_constant_number() && value.number().real() == static_cast<float>(number);
  const TensorData* data = value.is_tensor() ? builder.constant(value.tensor()) : nullptr;
  if (data == nullptr || data->shape.size() > 1 || data->element_count() != 1 ||
      data->dtype == DType::string) {
    return false;
  }
  const DType dtype = is_floating(data->dtype) ? data->dtype : DType::float64;
  return data->to_doubles() == TensorData::from_doubles(dtype, {}, {&number, 1})->to_doubles();
}

}  // namespace

/// Backtracks: each step is given the rest of the match, and tries its alternatives until that
/// holds.
class Patterns::Matcher {
 public:
  using Rest = std::function<bool()>;

  Matcher(const Patterns& patterns, const Row& row)
      : patterns_(patterns), row_(row), bound_(row.variables.parameters.size()) {}

  std::shared_ptr<const Call> match(const Call& call) {
    auto matched =
        std::make_shared<Call>(Call{&row_.variables, {}, call.result_count, call.options});
    const bool fits = match_call(*row_.match, call, [&] {
      matched->arguments.clear();
      for (const std::optional<Value>& value : bound_)
        matched->arguments.push_back(value.value_or(Value()));
      return first_unmet(patterns_.builder_, row_.when, *matched) == nullptr;
    });
    return fits ? matched : nullptr;
  }

 private:
  using Pairs = std::vector<std::pair<const Formula*, Value>>;

  bool match_all(const Pairs& pairs, size_t next, const Rest& rest) {
    if (next == pairs.size()) return rest();
    return match_value(*pairs[next].first, pairs[next].second,
                       [&] { return match_all(pairs, next + 1, rest); });
  }

  bool match_variable(const std::string& name, const Value& value, const Rest& rest) {
    std::optional<Value>& variable = bound_[*row_.variables.position(name)];
    if (variable) return variable->same_as(value) && rest();
    variable = value;
    if (rest()) return true;
    variable.reset();
    return false;
  }

  bool match_produced(const Formula& formula, const Value& value, std::optional<size_t> position,
                      const Rest& rest) {
    if (!value.is_tensor()) return false;
    const auto found = patterns_.producers_.find(value.tensor());
    return found != patterns_.producers_.end() &&
           std::ranges::any_of(found->second, [&](const Producer& producer) {
             return producer.position == position && match_call(formula, *producer.call, rest);
           });
  }

  bool match_value(const Formula& formula, const Value& value, const Rest& rest) {
    switch (formula.kind) {
      case Formula::Kind::literal:
        return (formula.literal.same_as(value) ||
                (row_.matches_nodes() && is_rounded(patterns_.builder_, formula.literal, value))) &&
               rest();
      case Formula::Kind::name:
        if (const auto constant = named_constant(formula.text))
          return constant->same_as(value) && rest();
        return match_variable(formula.text, value, rest);
      case Formula::Kind::list: {
        if (row_.matches_nodes() && value.is_tensor()) {
          return patterns_.builder_.type(value.tensor()).shape.value_or(Shape{}).size() == 1 &&
                 match_value(formula, contents_of(patterns_.builder_, value), rest);
        }
        if (!value.is_list() || value.items().size() != formula.operands.size()) return false;
        Pairs pairs;
        for (size_t i = 0; i < formula.operands.size(); ++i)
          pairs.emplace_back(&formula.operands[i], value.items()[i]);
        return match_all(pairs, 0, rest);
      }
      case Formula::Kind::index:
        return formula.operands[1].literal.is_constant_int() &&
               match_produced(formula.operands[0], value,
                              formula.operands[1].literal.size().value(), rest);
      case Formula::Kind::call:
        return match_produced(formula, value, std::nullopt, rest);
      default:
        return false;
    }
  }

  static bool is_default(const Parameter& parameter, const Value& value) {
    if (!parameter.default_value) return value.is_none();
    const Value& standard = *parameter.default_value;
    if (parameter.is_list && !standard.is_list() && value.is_list()) {
      return std::ranges::all_of(value.items(),
                                 [&](const Value& item) { return item.same_as(standard); });
    }
    return value.same_as(standard);
  }

  bool match_call(const Formula& formula, const Call& call, const Rest& rest) {
    if (formula.kind != Formula::Kind::call) return false;
    const Signature& signature = *call.signature;
    const std::string_view as_operator =
        patterns_.registry_.defaults().operator_op(formula.text, formula.operands.size(), true);
    const std::string_view op = as_operator.empty() ? formula.text : as_operator;
    if (op != signature.name && op != without_overload(signature.name)) return false;

    Pairs pairs;
    std::vector<bool> is_given(call.arguments.size());
    for (size_t i = 0; i < formula.operands.size(); ++i) {
      const std::optional<size_t> position =
          formula.keywords[i].empty() ? i : signature.position(formula.keywords[i]);
      if (!position || *position >= is_given.size()) return false;
      is_given[*position] = true;
      const Value& value = call.arguments[*position];
      // `mean(x, -1)` stands for `mean(x, [-1])`.
      const bool is_lone =
          formula.operands[i].literal.is_number() && value.is_list() && value.items().size() == 1;
      pairs.emplace_back(&formula.operands[i], is_lone ? value.items()[0] : value);
    }
    for (size_t i = 0; i < is_given.size(); ++i) {
      const Parameter& parameter = signature.parameters[i];
      if (is_given[i] || is_default(parameter, call.arguments[i])) continue;
      if (!row_.matches_nodes() || !is_implied(call, parameter.name, call.arguments[i]))
        return false;
    }
    if (match_all(pairs, 0, rest)) return true;
    if (pairs.size() != 2 || !patterns_.registry_.rows(signature.name).say(Fact::commutes))
      return false;
    std::swap(pairs[0].second, pairs[1].second);
    return match_all(pairs, 0, rest);
  }

  const Patterns& patterns_;
  const Row& row_;
  std::vector<std::optional<Value>> bound_;
};

std::vector<Candidate> Patterns::match(const Call& call) const {
  std::vector<Candidate> candidates;
  for (const Row* row : rows_) {
    if (auto matched = Matcher(*this, *row).match(call))
      candidates.push_back({row, std::move(matched)});
  }
  return candidates;
}

void Patterns::note_producer(const Call& call, const Value& result) {
  if (rows_.empty()) return;
  const auto shared = std::make_shared<const Call>(call);
  const Values leaves = result.flattened();
  for (size_t i = 0; i < leaves.size(); ++i) {
    if (!leaves[i].is_tensor()) continue;
    std::vector<Producer>& known = producers_[leaves[i].tensor()];
    if (known.size() < most_producers)
      known.push_back({shared, result.is_list() ? std::optional(i) : std::nullopt});
  }
}

}  // namespace opweave::core
