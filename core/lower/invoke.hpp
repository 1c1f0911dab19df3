// Calls by name, as formulas and libraries make them. All of these may throw Declined.
#pragma once

#include "core/lower/arguments.hpp"
#include "core/lower/dispatcher.hpp"

namespace opweave::core {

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

Value invoke(Dispatcher& dispatcher, const Invocation& invocation);
/// An op on arguments that all go by position.
Value invoke(Dispatcher& dispatcher, std::string_view op, Values arguments);

/// Emits a node of ONNX's own or of another domain: positional arguments are its inputs, and named
/// ones its attributes.
Value invoke_node(Emitter& emitter, std::string_view domain, std::string_view op,
                  const Invocation& invocation);

/// The value of a formula that is no call, from those of its operands.
Value apply_formula(const Formula& formula, const Values& operands, const Model& model);
/// `lookup` gives the value of a name, or null.
Value evaluate_formula(Dispatcher& dispatcher, const Formula& formula, const Plugin* plugin,
                       const std::function<const Value*(std::string_view)>& lookup);

/// The host's side of the C interface, which a library gets when it is opened.
const opweave_host& host_table();
/// Calls a translation of the plugin's library.
Value call_function(Dispatcher& dispatcher, Plugin& plugin, const std::string& name,
                    const Call& call);

}  // namespace opweave::core
