// What the parts of the extension module share.
#pragma once

#include <nanobind/nanobind.h>

#include <exception>

#include "core/convert/convert.hpp"

namespace opweave::python {

namespace nb = nanobind;

/// Carries a Python exception past the core, which takes the exceptions it sees for declines.
class Interruption {
 public:
  /// Keeps the exception being handled, unless an earlier one is kept.
  void keep_current() noexcept {
    if (!kept_) kept_ = std::current_exception();
  }
  bool happened() const { return static_cast<bool>(kept_); }
  void rethrow() const {
    if (kept_) std::rethrow_exception(kept_);
  }

 private:
  std::exception_ptr kept_;
};

/// A Python function as a translation. It takes a `Call`, and returns a value's handle.
struct Translation {
  std::string name;
  nb::callable function;
  Interruption* interruption = nullptr;
};

/// Adds the plugin, unless its manifest is empty. The last two must outlive the conversion.
void add_plugin(core::Options& options, const std::string& manifest,
                const std::map<std::string, nb::callable>& functions,
                std::vector<Translation>& translations, Interruption& interruption);

/// A dtype as an argument of an op.
struct DTypeLiteral {
  DType dtype;
};

void bind_program(nb::module_& module);
void bind_report(nb::module_& module);
void bind_conversion(nb::module_& module);
void bind_session(nb::module_& module);
void bind_typist(nb::module_& module);
void bind_host(nb::module_& module);

}  // namespace opweave::python
