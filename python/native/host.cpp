// The plugin interface of plugin.h, for translations written in Python.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>

#include "python/native/bindings.hpp"

namespace opweave::python {
namespace {

using Handle = opweave_value;
using Handles = std::vector<Handle>;
using namespace nb::literals;

std::atomic<const opweave_host*> host_table = nullptr;

const opweave_host& host() { return *host_table.load(); }

/// A running translation. Python may hold on to it for longer than it runs.
class Call {
 public:
  explicit Call(const opweave_call* call) : call_(call) {}
  void end() { call_ = nullptr; }

  const opweave_call* get() const {
    if (call_ == nullptr) {
      throw nb::value_error("a value was used after its translation had returned");
    }
    return call_;
  }

  /// Calls a function of the host, and raises Declined if it fails.
  template <class Function, class... Arguments>
  Handle operator()(Function opweave_host::* function, Arguments... arguments) const {
    const Handle result = (host().*function)(get(), arguments...);
    if (result != OPWEAVE_FAILED) return result;
    const nb::object declined = nb::module_::import_("opweave.errors").attr("Declined");
    PyErr_SetString(declined.ptr(), host().last_error(get()));
    throw nb::python_error();
  }

 private:
  const opweave_call* call_;
};

Handle run(const opweave_call* current, void* data) noexcept {
  const auto& translation = *static_cast<const Translation*>(data);
  const nb::gil_scoped_acquire held;
  Handle result = OPWEAVE_FAILED;
  nb::object call;
  try {
    call = nb::cast(Call(current));
    if (!translation.interruption->happened()) {
      result = nb::cast<Handle>(translation.function(call));
    }
  } catch (...) {
    translation.interruption->keep_current();
  }
  if (call) nb::inst_ptr<Call>(call)->end();
  return result;
}

Handle make_literal(const Call& call, int32_t kind, int64_t integer, double real, double imag,
                    const std::string& text) {
  const auto dtype = static_cast<opweave_dtype>(kind == OPWEAVE_KIND_DTYPE ? integer : 0);
  const opweave_info info{sizeof info, kind,    dtype, 1,    0,
                          integer,     integer, real,  imag, text.c_str()};
  return call(&opweave_host::make_literal, &info);
}

Handle invoke(const Call& call, const std::string& op, const Handles& arguments,
              const std::vector<std::string>& keywords, size_t output_count, bool exact) {
  if (keywords.size() > arguments.size()) throw nb::value_error("more keywords than arguments");
  std::vector<const char*> names(arguments.size() - keywords.size(), nullptr);
  for (const std::string& keyword : keywords) names.push_back(keyword.c_str());
  const opweave_invocation invocation{
      sizeof invocation, exact ? uint32_t{OPWEAVE_INVOKE_EXACT} : 0U,
      op.c_str(),        names.data(),
      arguments.data(),  arguments.size(),
      output_count};
  return call(&opweave_host::invoke, &invocation);
}

/// Binds a host function whose arguments are all plain numbers.
template <class... Arguments>
auto forwarding(Handle (*opweave_host::*function)(const opweave_call*, Arguments...)) {
  return
      [function](const Call& call, Arguments... arguments) { return call(function, arguments...); };
}

}  // namespace

void add_plugin(core::Options& options, const std::string& manifest,
                const std::map<std::string, nb::callable>& functions,
                std::vector<Translation>& translations, Interruption& interruption) {
  if (manifest.empty()) return;
  for (const auto& [name, function] : functions)
    translations.push_back({name, function, &interruption});
  const auto load = [&translations](const opweave_host* table, opweave_registrar* registrar) {
    host_table = table;
    for (Translation& each : translations)
      table->register_function(registrar, each.name.c_str(), run, &each);
  };
  options.memory_plugins.push_back({manifest, load});
}

void bind_host(nb::module_& module) {
  nb::class_<opweave_info>(module, "Info")
      .def_ro("kind", &opweave_info::kind)
      .def_ro("dtype", &opweave_info::dtype)
      .def_ro("is_constant", &opweave_info::is_constant)
      .def_ro("length", &opweave_info::length)
      .def_ro("lowest", &opweave_info::lowest)
      .def_ro("real", &opweave_info::real)
      .def_ro("imag", &opweave_info::imag);

  const auto describe = [](const Call& call, Handle value) {
    opweave_info info{};
    info.size = sizeof info;
    call(&opweave_host::describe, value, &info);
    return info;
  };
  nb::class_<Call>(module, "Call")
      .def_prop_ro("opset", [](const Call& call) { return call.get()->opset; })
      .def_prop_ro("result_count", [](const Call& call) { return call.get()->result_count; })
      .def_prop_ro("arguments",
                   [](const Call& call) {
                     const std::span given(call.get()->arguments, call.get()->argument_count);
                     return Handles(given.begin(), given.end());
                   })
      .def("decline",
           [](const Call& call, const char* reason) { return host().decline(call.get(), reason); })
      .def("warn", [](const Call& call, const char* message) { host().warn(call.get(), message); })
      .def("describe", describe)
      .def("text", [=](const Call& call, Handle value) { return describe(call, value).text; })
      .def("item", forwarding(&opweave_host::item))
      .def("shape", forwarding(&opweave_host::shape))
      .def("contents", forwarding(&opweave_host::contents))
      .def("make_literal", &make_literal, "kind"_a, "integer"_a = 0, "real"_a = 0.0, "imag"_a = 0.0,
           "text"_a = "")
      .def("make_list",
           [](const Call& call, const Handles& items) {
             return call(&opweave_host::make_list, items.data(), items.size());
           })
      .def("make_constant",
           [](const Call& call, opweave_dtype dtype, const std::vector<int64_t>& shape,
              const nb::bytes& elements) {
             return call(&opweave_host::make_constant, dtype, shape.data(), shape.size(),
                         elements.data());
           })
      .def("make_complex", forwarding(&opweave_host::make_complex))
      .def("to_tensor", forwarding(&opweave_host::to_tensor))
      .def("to_scalar", forwarding(&opweave_host::to_scalar))
      .def("state_type", forwarding(&opweave_host::state_type))
      .def("invoke", &invoke)
      .def("begin_subgraph", forwarding(&opweave_host::begin_subgraph))
      .def("subgraph_input", forwarding(&opweave_host::subgraph_input))
      .def("end_subgraph", forwarding(&opweave_host::end_subgraph))
      .def("abandon_subgraph",
           [](const Call& call) { host().end_subgraph(call.get(), OPWEAVE_FAILED); });
}

}  // namespace opweave::python
