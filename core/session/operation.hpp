// One op, as a front end asks for it.
#pragma once

#include "core/mutation/operand.hpp"

namespace opweave::core {

/// What a front end knows of a value, which may be nothing.
struct Recording {
  Expected type = {};
  std::optional<Layout> layout = {};

  /// The layout of `value`, with its own sizes where PyTorch's may not hold for short axes.
  std::optional<Layout> layout_of(const Value& value, const Model& model) const;
};

struct Operation {
  std::string op;
  Operands arguments = {};
  /// For each argument its keyword, or nothing; may be shorter than `arguments`.
  std::vector<std::string_view> keywords = {};
  /// One for each result, lists flattened. If there are none, the signature tells.
  std::vector<Recording> results = {};
  /// The device whose autocast is on, or nothing. It needs the result's dtype.
  std::string_view autocast_device = {};
  /// From `Session::add_step`; else the op gets a step with no source.
  uint32_t step = no_step;
};

}  // namespace opweave::core
