// Finds values in a manifest that parse, but are not what their argument takes.
#pragma once

#include "core/registry/manifest.hpp"

namespace opweave::core {

/// What is wrong, if anything is.
using Slip = std::optional<std::string>;

/// Of a literal that is given for, or compared with, the argument `name`.
Slip find_slip(const Signature& signature, const std::string& name, const Value& literal);
/// Of a condition on the argument `name`. Each of its parts must make sense for one of the ops.
Slip find_slip(const std::vector<const Signature*>& ops, const std::string& name,
               const Condition& condition);
/// Of a literal for something of no known type, such as an attribute of a vendor's node.
Slip find_decimal_comma(const std::string& name, const Value& literal);
/// Of `since` and `until`.
Slip find_empty_range(const Selector& selector);

}  // namespace opweave::core
