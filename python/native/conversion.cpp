// Runs the core on a program, and writes the result.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "core/finish/finish.hpp"
#include "core/write/writer.hpp"
#include "python/native/bindings.hpp"

namespace opweave::python {
namespace {

using core::Conversion;
using core::Options;
using namespace nb::literals;

constexpr core::Remedy::Wording wording = {
    "install or write a plugin for it, or give custom_translation_table",
    "load a plugin that translates it",
    "pass fallback=\"aten\"",
    "leave the axis out of dynamic_shapes and dynamic_axes",
    "the lowest opset that would work is {0}: pass opset_version={0}",
    "pass expose_state=True to get its new value as an output",
    "pass expose_state=False to start each run afresh",
    "if all inputs will meet it, pass checks=False",
    "the steps of the program's report show which of its rows declined, and why"};

/// Not a std::exception, so that nothing takes it for a decline.
struct Stop {};

/// Runs `work` without the GIL. `work` gets a function to call now and then, which lets Ctrl-C and
/// the exceptions of translations end it.
template <class Work>
auto interruptibly(Interruption& interruption, const Work& work) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point next_check;
  const std::function<void()> poll = [&] {
    if (!interruption.happened() && Clock::now() >= next_check) {
      const nb::gil_scoped_acquire held;
      next_check = Clock::now() + std::chrono::milliseconds(50);
      try {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
      } catch (...) {
        interruption.keep_current();
      }
    }
    if (interruption.happened()) throw Stop();  // NOLINT(hicpp-exception-baseclass)
  };
  try {
    const nb::gil_scoped_release released;
    auto result = work(poll);
    interruption.rethrow();
    return result;
  } catch (...) {
    interruption.rethrow();
    throw;
  }
}

/// Of None, a bool, a number, a string, or a list or tuple of those.
std::optional<core::Value> plain_value(nb::handle given) {
  using core::Value;
  if (given.is_none()) return Value();
  if (nb::isinstance<nb::bool_>(given)) return Value::boolean(nb::cast<bool>(given));
  if (nb::isinstance<nb::float_>(given)) return Value::floating(nb::cast<double>(given));
  if (nb::isinstance<nb::str>(given)) return Value::string(nb::cast<std::string>(given));
  if (int64_t whole = 0; nb::isinstance<nb::int_>(given) && nb::try_cast(given, whole))
    return Value::integer(whole);
  if (!nb::isinstance<nb::list>(given) && !nb::isinstance<nb::tuple>(given)) return std::nullopt;
  core::Values items;
  for (const nb::handle item : given) {
    const std::optional<Value> value = plain_value(item);
    if (!value) return std::nullopt;
    items.push_back(*value);
  }
  return items;
}

Conversion convert(const core::torch::Program& program, Options options,
                   const std::string& manifest,
                   const std::map<std::string, nb::callable>& functions,
                   const nb::callable& module_attribute) {
  options.module_attribute = [&](const std::string& path) {
    const nb::gil_scoped_acquire held;
    return plain_value(module_attribute(path));
  };
  Interruption interruption;
  std::vector<Translation> translations;
  add_plugin(options, manifest, functions, translations, interruption);
  return interruptibly(interruption, [&](const std::function<void()>& poll) {
    options.poll = poll;
    return core::convert(program, options);
  });
}

/// Calls `write` with the options of a write that Ctrl-C can end.
template <class Write>
bool write_interruptibly(bool external_data, const Write& write) {
  Interruption interruption;
  return interruptibly(interruption, [&](const std::function<void()>& poll) {
    const core::WriteOptions options{
        external_data ? core::ExternalData::always : core::ExternalData::automatic,
        [&](uint64_t /*written*/, uint64_t /*total*/) { poll(); }};
    return !write(options).data_path.empty();
  });
}

bool write(const Conversion& conversion, const std::filesystem::path& path, bool external_data) {
  return write_interruptibly(external_data, [&](const core::WriteOptions& options) {
    return core::write_model(conversion.model, path, options);
  });
}

void write_serialized(const nb::bytes& model, const std::filesystem::path& path,
                      bool external_data) {
  const std::string_view bytes(model.c_str(), model.size());
  write_interruptibly(external_data, [&](const core::WriteOptions& options) {
    return core::write_serialized(bytes, path, options);
  });
}

uint64_t weight_bytes(const Conversion& conversion) {
  uint64_t total = 0;
  std::set<core::TensorId> seen;
  core::for_each_use(conversion.model.graph, [&](core::TensorId id, const core::Node* /*node*/) {
    const core::TensorData* data = conversion.model[id].data.get();
    if (data != nullptr && seen.insert(id).second)
      total += static_cast<uint64_t>(data->element_count() * bit_width(data->dtype)) / 8;
  });
  return total;
}

void bind_options(nb::module_& module) {
  nb::class_<core::AxisName>(module, "AxisName").def(nb::init<std::string, int64_t, std::string>());
  nb::enum_<Options::Weights>(module, "Weights")
      .value("initializers", Options::Weights::initializers)
      .value("overridable", Options::Weights::overridable)
      .value("inputs", Options::Weights::inputs);
  nb::class_<Options>(module, "Options")
      .def("__init__", [](Options* options) { (new (options) Options())->wording = wording; })
      .def_rw("prefix", &Options::prefix)
      .def_rw("plugin_folders", &Options::plugin_folders)
      .def_rw("plugins", &Options::plugins)
      .def_rw("target", &Options::target)
      .def_rw("passes", &Options::passes)
      .def_rw("fallback", &Options::fallback)
      .def_rw("opset", &Options::opset, nb::for_setter("value"_a.none()))
      .def_rw("domain_versions", &Options::domain_versions)
      .def_rw("input_names", &Options::input_names)
      .def_rw("output_names", &Options::output_names)
      .def_rw("input_axis_names", &Options::input_axis_names)
      .def_rw("output_axis_names", &Options::output_axis_names)
      .def_rw("weights", &Options::weights)
      .def_rw("expose_state", &Options::expose_state, nb::for_setter("value"_a.none()))
      .def_rw("checks", &Options::checks)
      .def_rw("assume_finite", &Options::assume_finite)
      .def_rw("optimize", &Options::optimize)
      .def_rw("expose_intermediates", &Options::expose_intermediates)
      .def_rw("function_modules", &Options::function_modules);
}

}  // namespace

void bind_conversion(nb::module_& module) {
  bind_options(module);
  nb::class_<Conversion>(module, "Conversion")
      .def_ro("report", &Conversion::report)
      .def_prop_ro("weight_bytes", &weight_bytes)
      .def("write", &write)
      .def("serialize", [](const Conversion& conversion) {
        const std::string bytes = core::serialize_model(conversion.model);
        return nb::bytes(bytes.data(), bytes.size());
      });
  module.def("convert", &convert);
  module.def("module_class_patterns", &core::module_class_patterns);
  module.def("write_serialized", &write_serialized);
  module.def("write_text_file", &core::write_text_file);
}

}  // namespace opweave::python
