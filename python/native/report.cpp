// Shows Python what became of each op.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "core/diagnostics/report.hpp"
#include "python/native/bindings.hpp"

namespace opweave::python {

using core::Attempt;
using core::Diagnostic;
using core::Report;
using core::Step;

void bind_report(nb::module_& module) {
  module.def("source_location", [](std::string stack_trace) {
    return Step{.stack_trace = std::move(stack_trace)}.location();
  });
  nb::class_<Attempt>(module, "Attempt")
      .def_ro("plugin", &Attempt::plugin)
      .def_ro("row", &Attempt::row)
      .def_ro("reason", &Attempt::reason);
  nb::class_<Step>(module, "Step")
      .def_ro("op", &Step::op)
      .def_ro("name", &Step::name)
      .def_ro("attempts", &Step::attempts)
      .def_prop_ro("location", &Step::location)
      .def_prop_ro("outcome", [](const Step& step) { return core::outcome_name(step.outcome); });
  nb::class_<Diagnostic>(module, "Diagnostic")
      .def_ro("code", &Diagnostic::code)
      .def_ro("message", &Diagnostic::message)
      .def_ro("step", &Diagnostic::step)
      .def_ro("details", &Diagnostic::details)
      .def_ro("help", &Diagnostic::help)
      .def_prop_ro("severity", [](const Diagnostic& diagnostic) {
        return core::severity_name(diagnostic.severity);
      });
  nb::class_<core::PassRun>(module, "PassRun")
      .def_ro("name", &core::PassRun::name)
      .def_ro("is_lossy", &core::PassRun::is_lossy)
      .def_ro("count", &core::PassRun::count);
  nb::class_<Report>(module, "Report")
      .def_ro("opset", &Report::opset)
      // Copies, so that a later diagnostic cannot move them from under Python.
      .def_prop_ro("steps", [](const Report& report) { return report.steps; })
      .def_prop_ro("diagnostics", [](const Report& report) { return report.diagnostics; })
      .def_prop_ro("passes", [](const Report& report) { return report.passes; })
      .def_prop_ro("has_errors", &Report::has_errors)
      .def("__str__", &Report::format_diagnostics)
      .def("format", [](const Report& report,
                        const std::string& ending) { return core::format_report(report, ending); })
      .def(
          "_add_note",
          [](Report& report, std::string code, std::string message, std::optional<uint32_t> step) {
            report.diagnostics.push_back(
                {Diagnostic::Severity::note, std::move(code), std::move(message), step});
          },
          nb::arg("code"), nb::arg("message"), nb::arg("step").none())
      .def("_add_warning",
           [](Report& report, std::string code, std::string message, uint32_t step) {
             report.diagnostics.push_back(
                 {Diagnostic::Severity::warning, std::move(code), std::move(message), step});
           });
}

}  // namespace opweave::python
