// Lets a front end in Python build the core's Torch graph.
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/native/bindings.hpp"
#include "python/native/storage.hpp"

namespace opweave::python {
namespace {

using core::Size;
using core::Sizes;
using core::torch::Argument;
using core::torch::Graph;
using core::torch::Input;
using core::torch::Output;
using core::torch::Program;
using core::torch::Variable;
using namespace nb::literals;

struct VariableHandle {
  core::torch::VariableId id;
};

struct StorageHandle {
  std::shared_ptr<Storage> storage;
};

Argument to_argument(nb::handle given);

Argument::List to_arguments(nb::handle given) {
  Argument::List items;
  for (const nb::handle item : given) items.push_back(to_argument(item));
  return items;
}

Argument to_argument(nb::handle given) {
  if (nb::isinstance<VariableHandle>(given)) return {nb::cast<VariableHandle>(given).id};
  if (given.is_none()) return {};
  if (nb::isinstance<nb::bool_>(given)) return {nb::cast<bool>(given)};
  if (nb::isinstance<nb::int_>(given)) {
    if (int64_t value = 0; nb::try_cast(given, value)) return {value};
    if (uint64_t value = 0; nb::try_cast(given, value)) return {value};
    throw nb::value_error("an int argument does not fit in 64 bits");
  }
  if (nb::isinstance<nb::float_>(given)) return {nb::cast<double>(given)};
  if (nb::isinstance<nb::str>(given)) return {nb::cast<std::string>(given)};
  if (nb::isinstance<nb::list>(given)) return {to_arguments(given)};
  if (nb::isinstance<DTypeLiteral>(given)) return {nb::cast<DTypeLiteral>(given).dtype};
  if (nb::isinstance<Graph>(given)) {
    return {std::make_shared<const Graph>(nb::cast<const Graph&>(given))};
  }
  return {nb::cast<std::complex<double>>(given)};
}

core::Range to_range(std::optional<int64_t> lowest, std::optional<int64_t> highest) {
  const core::Range open;
  return {lowest.value_or(open.lowest), highest.value_or(open.highest)};
}

void bind_sizes(nb::module_& module) {
  nb::class_<Size>(module, "Size").def(nb::init_implicit<int64_t>());
  nb::class_<Sizes>(module, "Sizes")
      .def(
          "symbol",
          [](Sizes& sizes, std::string_view name, bool from_input, std::optional<int64_t> lowest,
             std::optional<int64_t> highest, std::optional<int64_t> hint) {
            const auto origin = from_input ? Sizes::Origin::input : Sizes::Origin::data;
            return sizes.symbol(name, origin, to_range(lowest, highest), hint);
          },
          "name"_a, "from_input"_a, "lowest"_a.none(), "highest"_a.none(), "hint"_a.none())
      .def("add", &Sizes::add)
      .def("multiply", &Sizes::multiply)
      .def("floor_divide", &Sizes::floor_divide)
      .def("modulo", &Sizes::modulo)
      .def("min", &Sizes::min)
      .def("max", &Sizes::max);
}

void bind_data(nb::module_& module) {
  nb::class_<DTypeLiteral>(module, "DType").def(nb::init<DType>());
  nb::class_<StorageHandle>(module, "Storage")
      .def("__init__",
           [](StorageHandle* handle, nb::object storage) {
             new (handle) StorageHandle{std::make_shared<Storage>(std::move(storage))};
           })
      .def("stop_noting_reads", [](StorageHandle& handle) { handle.storage->stop_noting_reads(); })
      .def("release_pages", [](const StorageHandle& handle) { handle.storage->release_pages(); })
      .def("reads_differ",
           [](const StorageHandle& handle) { return handle.storage->reads_differ(); });
  nb::class_<core::TensorData>(module, "TensorData")
      .def("__init__", [](core::TensorData* data, DType dtype, std::vector<int64_t> shape,
                          std::vector<int64_t> strides, int64_t offset,
                          const StorageHandle& handle) {
        new (data)
            core::TensorData{dtype, std::move(shape), std::move(strides), offset, handle.storage};
      });
  nb::enum_<DType> types(module, "ElementType");
  for (int code = 0; code < detail::dtype_count; ++code) {
    types.value(dtype_name(static_cast<DType>(code)), static_cast<DType>(code));
  }
}

void bind_graph(nb::module_& module) {
  const nb::class_<VariableHandle> variable(module, "Variable");
  nb::class_<Graph>(module, "Graph")
      .def(nb::init<>())
      .def(
          "add_input",
          [](Graph& graph, nb::handle input) { graph.inputs.push_back(to_argument(input)); },
          "input"_a.none())
      .def(
          "add_output",
          [](Graph& graph, nb::handle output) { graph.outputs.push_back(to_argument(output)); },
          "output"_a.none())
      .def("add_node", [](Graph& graph, std::string op, const nb::list& arguments,
                          std::vector<std::string> keywords, const nb::list& results,
                          std::string name, std::string stack_trace, std::string module_stack) {
        graph.nodes.push_back({std::move(op), to_arguments(arguments), std::move(keywords),
                               to_arguments(results), std::move(name), std::move(stack_trace),
                               std::move(module_stack)});
      });
}

}  // namespace

void bind_program(nb::module_& module) {
  bind_sizes(module);
  bind_data(module);
  bind_graph(module);
  module.def("op_name", &core::torch::op_name);

  nb::enum_<Variable::Kind>(module, "Kind")
      .value("unknown", Variable::Kind::unknown)
      .value("integer", Variable::Kind::integer)
      .value("floating", Variable::Kind::floating)
      .value("boolean", Variable::Kind::boolean);
  nb::enum_<Input::Role>(module, "InputRole")
      .value("user", Input::Role::user)
      .value("parameter", Input::Role::parameter)
      .value("buffer", Input::Role::buffer)
      .value("constant", Input::Role::constant)
      .value("literal", Input::Role::literal)
      .value("unused", Input::Role::unused);
  nb::enum_<Output::Role>(module, "OutputRole")
      .value("user", Output::Role::user)
      .value("new_state", Output::Role::new_state)
      .value("unused", Output::Role::unused);

  nb::class_<Program>(module, "Program")
      .def(nb::init<>())
      .def_ro("sizes", &Program::sizes)
      .def_ro("graph", &Program::graph)
      .def_rw("guards", &Program::guards)
      .def_rw("signatures", &Program::signatures)
      .def(
          "add_variable",
          [](Program& program, std::string name, Variable::Kind kind, std::optional<Size> size) {
            return VariableHandle{
                program.add({.name = std::move(name), .kind = kind, .size = size})};
          },
          "name"_a, "kind"_a, "size"_a = nb::none())
      .def("add_tensor",
           [](Program& program, std::string name, DType dtype, core::Shape shape,
              core::Shape strides, Size offset, std::string device) {
             Variable variable{std::move(name), Variable::Kind::tensor, {dtype, std::move(shape)}};
             if (strides.size() == variable.type.shape->size()) {
               variable.layout = {std::move(strides), offset, std::move(device)};
             }
             return VariableHandle{program.add(std::move(variable))};
           })
      .def(
          "add_input",
          [](Program& program, nb::handle input, Input::Role role, std::string name,
             const core::TensorData* data) {
            program.graph.inputs.push_back(to_argument(input));
            program.inputs.push_back({role, std::move(name)});
            if (data != nullptr) {
              program.inputs.back().data = std::make_shared<const core::TensorData>(*data);
            }
          },
          "input"_a.none(), "role"_a, "name"_a, "data"_a = nb::none())
      .def(
          "add_output",
          [](Program& program, nb::handle output, Output::Role role, std::string name) {
            program.graph.outputs.push_back(to_argument(output));
            program.outputs.push_back({role, std::move(name)});
          },
          "output"_a.none(), "role"_a, "name"_a)
      .def("add_module_call",
           [](Program& program, std::string path, const nb::list& inputs, const nb::list& outputs) {
             program.module_calls.push_back(
                 {std::move(path), to_arguments(inputs), to_arguments(outputs)});
           });
}

}  // namespace opweave::python
