// What the user asks of a conversion.
#pragma once

#include <map>
#include <optional>

#include "core/diagnostics/report.hpp"
#include "core/graph/value.hpp"
#include "core/registry/plugin_options.hpp"

namespace opweave::core {

/// Gives an axis a name. `value` is the name of an input or output, or its position in digits.
struct AxisName {
  std::string value;
  int64_t axis = 0;
  std::string name;
};

struct Options : PluginOptions {
  std::optional<int> opset;
  /// Overrides the versions that plugins give their domains.
  std::map<std::string, int> domain_versions;

  /// There may be fewer names than inputs or outputs.
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  std::vector<AxisName> input_axis_names;
  std::vector<AxisName> output_axis_names;
  /// Sizes for dynamic axes, each by its name or as "INPUT:AXIS".
  std::vector<std::pair<std::string, int64_t>> fixed_axes;
  /// Gives each other axis the example's size, to see whether that would help.
  bool fixes_all_axes = false;

  enum class Weights : uint8_t {
    initializers,
    /// Parameters and buffers are initializers and inputs at once, so nothing is folded into them.
    overridable,
    /// Parameters and buffers are inputs, and their data is not written.
    inputs
  };
  Weights weights = Weights::initializers;
  /// Unless this is set, state is an input with a default and an output. If true, all that is
  /// written is; if false, nothing is.
  std::optional<bool> expose_state;
  /// Whether nodes stop the model where an assumption fails.
  bool checks = true;
  /// Leaves out the guards for NaN and infinity.
  bool assume_finite = false;
  bool optimize = true;
  /// Also return every tensor that a node of the main graph computes, as "value.NAME".
  bool expose_intermediates = false;
  /// Modules to write as local functions, by qualified class names in which `*` is any text.
  std::vector<std::string> function_modules;

  /// A plain attribute of a module by its path, such as "norm.eps"; nothing if there is none. Only
  /// a front end that holds the model can tell.
  std::function<std::optional<Value>(const std::string&)> module_attribute;

  /// How this front end's users take each way out.
  Remedy::Wording wording = {};
  /// Called now and then; it may throw to stop the conversion.
  std::function<void()> poll;
};

}  // namespace opweave::core
