// What holds at this point of the model: the conditions of enclosing arms, and what is checked.
#pragma once

#include "core/graph/value.hpp"

namespace opweave::core {

/// Bools, each with its value.
using KnownConditions = std::vector<std::pair<Value, bool>>;

/// The value of a bool, if it follows from the ranges of sizes and from one known condition.
std::optional<bool> decide(Sizes& sizes, const KnownConditions& known, const Value& condition);
/// A size that is not negative just where a `less` or its negation holds; nothing for any other.
std::optional<Size> margin_of(Sizes& sizes, Size condition);

}  // namespace opweave::core
