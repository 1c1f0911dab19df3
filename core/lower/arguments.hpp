// Matches arguments to a signature's parameters. Both functions may throw Declined.
#pragma once

#include "core/emit/emitter.hpp"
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

}  // namespace opweave::core
