// Calls by name, as formulas and libraries make them. All of these may throw Declined.
#pragma once

#include "core/lower/lowering.hpp"

namespace opweave::core {

struct Arguments {
  Values values = {};
  /// For each value its keyword, or nothing; may be shorter than `values`.
  std::vector<std::string_view> keywords = {};

  std::string_view keyword(size_t position) const {
    return position < keywords.size() ? keywords[position] : "";
  }
};

struct Invocation {
  /// See `opweave_invocation::op`.
  std::string_view op;
  Arguments arguments = {};
  size_t output_count = 0;
  bool is_exact = false;
  /// The name is a node's, even if an op has it too.
  bool is_node = false;
  /// Whose domains the op may be of.
  const Plugin* plugin = nullptr;
};

Value invoke(Lowering& lowering, const Invocation& invocation);
/// An op on arguments that all go by position.
Value invoke(Lowering& lowering, std::string_view op, Values arguments);

/// Orders the arguments, fills in defaults, and gives each the form that its parameter's type says.
Call bind(Lowering& lowering, const Signature& signature, const Arguments& arguments);
/// The overload that the arguments fit best, among those that some row translates.
const Signature& choose_overload(Lowering& lowering, std::string_view op,
                                 const Arguments& arguments);

/// Emits a node of ONNX's own or of another domain: positional arguments are its inputs, and named
/// ones its attributes.
Value invoke_node(Lowering& lowering, std::string_view domain, std::string_view op,
                  const Invocation& invocation);

/// `lookup` gives the value of a name, or null.
Value evaluate_formula(Lowering& lowering, const Formula& formula, const Plugin* plugin,
                       const std::function<const Value*(std::string_view)>& lookup);

/// Calls a translation of the plugin's library.
Value call_function(Lowering& lowering, Plugin& plugin, const std::string& name, const Call& call);

}  // namespace opweave::core
