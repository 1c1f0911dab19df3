// Tests the `when` of a row against values.
#pragma once

#include "core/build/builder.hpp"
#include "core/registry/manifest.hpp"

namespace opweave::core {

/// False also where that cannot be told while converting.
bool holds(const Builder& builder, const Condition& condition, const Value& value);

/// The name of the first argument whose condition does not hold, or null.
const std::string* first_unmet(const Builder& builder, const Conditions& conditions,
                               const Call& call);

}  // namespace opweave::core
