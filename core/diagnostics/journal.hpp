// Keeps the report while a model is lowered.
#pragma once

#include <utility>

#include "core/diagnostics/report.hpp"

namespace opweave::core {

/// The step of nodes that serve the inputs and outputs, not an op.
inline constexpr uint32_t no_step = UINT32_MAX;

/// Gives a variable another value while it lives.
template <class T>
class [[nodiscard]] Setting {
 public:
  Setting(T& variable, T value)
      : variable_(variable), old_(std::exchange(variable, std::move(value))) {}
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { variable_ = std::move(old_); }

 private:
  T& variable_;
  T old_;
};

struct Journal {
  Report& report;
  /// The step at hand: an index into `Report::steps`.
  uint32_t step = no_step;

  /// Such as "aten::add_ (net.py:4, in forward)".
  std::string describe(uint32_t number) const {
    const Step* found = report.find_step(number);
    return found != nullptr ? found->op + " (" + found->location() + ")" : "the model";
  }
  /// About the step at hand. It is undone with the translation that gave it.
  Diagnostic& warn(std::string code, std::string message, std::string help = {}) const {
    Diagnostic warning{Diagnostic::Severity::warning, std::move(code), std::move(message)};
    if (step != no_step) warning.step = step;
    warning.help = std::move(help);
    return report.diagnostics.emplace_back(std::move(warning));
  }
};

}  // namespace opweave::core
