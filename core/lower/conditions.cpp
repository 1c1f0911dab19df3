// Tests the `when` of a row against values.
#include <algorithm>
#include <cmath>

#include "core/build/promotion.hpp"
#include "core/emit/conversions.hpp"
#include "core/lower/arguments.hpp"

namespace opweave::core {
namespace {

bool may_be_empty(const Model& model, const Value& value) {
  const auto may_be_zero = [&](Size size) { return model.sizes.range(size).lowest <= 0; };
  return std::ranges::any_of(value.flattened(), [&](const Value& leaf) {
    return leaf.is_tensor() &&
           std::ranges::any_of(model[leaf.tensor()].type.shape.value_or(Shape{0}), may_be_zero);
  });
}

bool equals(const Builder& builder, const Value& value, const Value& wanted) {
  if (wanted.is_none()) return value.is_none();
  if (value.kind() == Value::Kind::dtype) {
    return wanted.kind() == Value::Kind::string && wanted.text() == dtype_name(value.dtype());
  }
  const Value known = value.is_tensor() ? contents_of(builder, value) : value;
  // A lone number stands for a list of any length that holds nothing else.
  if (known.is_list() && wanted.is_number() && !known.items().empty()) {
    return std::ranges::all_of(known.items(),
                               [&](const Value& item) { return item.same_as(wanted); });
  }
  return known.same_as(wanted);
}

bool is_within(const Builder& builder, const Condition& condition, const Value& value) {
  const Value known = value.is_tensor() ? contents_of(builder, value) : value;
  return std::ranges::all_of(known.flattened(), [&](const Value& item) {
    const double number = item.number().real();
    return item.is_constant_number() && number >= condition.min.value_or(number) &&
           number <= condition.max.value_or(number) &&
           (!condition.multiple_of || std::fmod(number, *condition.multiple_of) == 0);
  });
}

// A size that is left to run time must keep within bounds over all of its range.
bool has_size(const Builder& builder, const Value& value, int64_t axis, const Condition& wanted) {
  const auto shape = value.is_tensor() ? builder.type(value.tensor()).shape : std::nullopt;
  if (!shape || axis < -std::ssize(*shape) || axis >= std::ssize(*shape)) return false;
  const Size size = (*shape)[axis < 0 ? axis + shape->size() : axis];
  if (size.is_static() || (!wanted.min && !wanted.max)) return holds(builder, wanted, size);
  const Range range = builder.model().sizes.range(size);
  return !wanted.multiple_of && !wanted.negated && wanted.any_of.empty() &&
         holds(builder, wanted, Shape{range.lowest, range.highest});
}

}  // namespace

bool holds(const Builder& builder, const Condition& condition, const Value& value) {
  const Value& first = value.is_list() && !value.items().empty() ? value.items()[0] : value;
  if (condition.equals && !equals(builder, value, *condition.equals)) return false;
  if ((condition.min || condition.max || condition.multiple_of) &&
      !is_within(builder, condition, value))
    return false;
  for (const auto& [axis, size] : condition.sizes) {
    if (!has_size(builder, first, axis, *size)) return false;
  }
  if (condition.dtypes &&
      ((*condition.dtypes >> static_cast<int>(dtype_of(first, builder.model()))) & 1) == 0)
    return false;
  if (condition.is_constant && *condition.is_constant != builder.is_constant(value)) return false;
  if (condition.may_be_empty && *condition.may_be_empty != may_be_empty(builder.model(), value))
    return false;
  if (condition.length &&
      !(value.is_list() && holds(builder, *condition.length, Size(std::ssize(value.items())))))
    return false;
  if (condition.rank) {
    const auto shape =
        first.is_tensor() ? builder.model()[first.tensor()].type.shape : std::nullopt;
    if (!shape && !first.is_number()) return false;
    if (!holds(builder, *condition.rank, Size(shape ? std::ssize(*shape) : 0))) return false;
  }
  if (condition.negated) {
    const Condition& inner = *condition.negated;
    // A number of run time is not known to differ from anything.
    const bool compares =
        (inner.equals && !inner.equals->is_none()) || inner.min || inner.max || inner.multiple_of;
    if (holds(builder, inner, value) || (compares && !builder.is_constant(value))) return false;
  }
  return condition.any_of.empty() ||
         std::ranges::any_of(condition.any_of,
                             [&](const Condition& each) { return holds(builder, each, value); });
}

const std::string* first_unmet(const Builder& builder, const Conditions& conditions,
                               const Call& call) {
  for (const auto& [name, condition] : conditions) {
    const Value* value = call.argument(name);
    const std::optional<size_t> position = value == nullptr ? position_in_name(name) : std::nullopt;
    if (position && *position < call.arguments.size()) value = &call.arguments[*position];
    if (!holds(builder, condition, value != nullptr ? *value : Value())) return &name;
  }
  return nullptr;
}

}  // namespace opweave::core
