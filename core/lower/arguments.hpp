// Holds arguments against a signature's parameters, which may throw Declined, and against the
// `when` of a row.
#pragma once

#include "core/build/builder.hpp"
#include "core/emit/emitter.hpp"
#include "core/registry/manifest.hpp"
#include "core/registry/registry.hpp"

namespace opweave::core {

struct Arguments {
  Values values = {};
  /// For each value its keyword, or nothing; may be shorter than `values`.
  std::vector<std::string_view> keywords = {};

  std::string_view keyword(size_t position) const {
    return position < keywords.size() ? keywords[position] : "";
  }
};

/// Orders the arguments, fills in defaults, and gives each the form that its parameter's type says.
Call bind(Emitter& emitter, const Signature& signature, const Arguments& arguments);
/// The overload that the arguments fit best, among those that some row translates.
const Signature& choose_overload(Registry& registry, const Model& model, std::string_view op,
                                 const Arguments& arguments);

/// False also where that cannot be told while converting.
bool holds(const Builder& builder, const Condition& condition, const Value& value);

/// The name of the first argument whose condition does not hold, or null.
const std::string* first_unmet(const Builder& builder, const Conditions& conditions,
                               const Call& call);

}  // namespace opweave::core
