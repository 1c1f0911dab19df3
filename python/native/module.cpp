// opweave._core, whose interface is described in _core.pyi.
#include "core/diagnostics/error.hpp"
#include "python/native/bindings.hpp"

NB_MODULE(_core, module) {
  using namespace opweave::python;
  // Python does not promise to free what is still referenced when it exits.
  nb::set_leak_warnings(false);
  module.attr("version") = OPWEAVE_VERSION;
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const opweave::core::Error& error) {
      const nb::object type = nb::module_::import_("opweave.errors").attr("UsageError");
      PyErr_SetString(type.ptr(), error.what());
    }
  });
  bind_program(module);
  bind_report(module);
  bind_conversion(module);
  bind_session(module);
  bind_typist(module);
  bind_host(module);
}
