// Lets a front end in Python drive the core op by op.
#include "core/session/session.hpp"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/build/promotion.hpp"
#include "python/native/bindings.hpp"

namespace opweave::python {
namespace {

using core::Operand;
using core::Operands;
using core::Recording;
using core::Shape;
using core::Size;
using core::Value;
using namespace nb::literals;

/// A session, with all that must outlive it.
struct Driver : std::enable_shared_from_this<Driver> {
  core::Session& open() {
    if (!session) throw std::logic_error("the session is finished");
    interruption.rethrow();
    return *session;
  }

  Operand to_operand(nb::handle given) const;
  Operands to_operands(nb::handle given) const {
    Operands all;
    for (const nb::handle item : given) all.push_back(to_operand(item));
    return all;
  }
  nb::object to_python(const Operand& operand);
  nb::object to_python(const Operands& operands) { return to_python(Operand::of_list(operands)); }

  /// A branch or a loop that is declined leaves no result, so that is raised.
  nb::object control(const char* op, std::string stack_trace,
                     const std::function<Operands()>& work) {
    const auto step = open().at(open().add_step({.op = op, .stack_trace = std::move(stack_trace)}));
    return to_python(open().attempt([&] { return Operand::of_list(work()); },
                                    [&](const core::Declined& declined) -> Operand {
                                      throw nb::value_error(declined.what());
                                    }));
  }

  Interruption interruption;
  std::vector<Translation> translations;
  core::Options options;
  std::optional<core::Registry> registry;
  std::optional<core::Session> session;
};

struct SessionHandle {
  std::shared_ptr<Driver> driver = std::make_shared<Driver>();
};

/// A tensor, or a number that is known only at run time.
struct OperandHandle {
  const Value& value() const {
    driver->open();
    return operand.tensor != nullptr ? operand.tensor->view->value : operand.value;
  }

  std::shared_ptr<Driver> driver;
  Operand operand;
};

Operand Driver::to_operand(nb::handle given) const {
  if (nb::isinstance<OperandHandle>(given)) {
    const auto& handle = nb::cast<const OperandHandle&>(given);
    if (handle.driver.get() != this) throw nb::value_error("an operand is of another session");
    return handle.operand;
  }
  if (given.is_none()) return {};
  if (nb::isinstance<nb::bool_>(given)) return {Value::boolean(nb::cast<bool>(given))};
  if (nb::isinstance<nb::int_>(given) || nb::isinstance<Size>(given))
    return {nb::cast<Size>(given)};
  if (nb::isinstance<nb::float_>(given)) return {Value::floating(nb::cast<double>(given))};
  if (nb::isinstance<nb::str>(given)) return {Value::string(nb::cast<std::string>(given))};
  if (nb::isinstance<DTypeLiteral>(given)) return {nb::cast<DTypeLiteral>(given).dtype};
  if (nb::isinstance<nb::list>(given) || nb::isinstance<nb::tuple>(given))
    return Operand::of_list(to_operands(given));
  return {Value::complex_number(nb::cast<std::complex<double>>(given))};
}

nb::object Driver::to_python(const Operand& operand) {
  interruption.rethrow();
  if (operand.list) {
    nb::list items;
    for (const Operand& item : *operand.list) items.append(to_python(item));
    return items;
  }
  const Value& value = operand.value;
  if (operand.tensor == nullptr && !operand.object && value.is_none()) return nb::none();
  if (!value.is_constant_number()) return nb::cast(OperandHandle{shared_from_this(), operand});
  if (value.kind() == Value::Kind::boolean) return nb::bool_(value.size() != 0);
  if (value.kind() == Value::Kind::integer) return nb::int_(value.size().value());
  return value.kind() == Value::Kind::floating ? nb::cast(value.number().real())
                                               : nb::cast(value.number());
}

nb::list to_list(const Shape& sizes) {
  nb::list all;
  for (const Size size : sizes)
    all.append(size.is_static() ? nb::cast(size.value()) : nb::cast(size));
  return all;
}

void bind_operands(nb::module_& module) {
  nb::class_<Recording>(module, "Recording")
      .def(
          "__init__",
          [](Recording* recording, DType dtype, const Shape& shape,
             const std::optional<Shape>& strides, Size offset) {
            new (recording) Recording{core::expected_of({dtype, shape})};
            if (strides) recording->layout = {*strides, offset, "cpu", shape};
          },
          "dtype"_a, "shape"_a, "strides"_a = nb::none(), "offset"_a = 0);
  nb::class_<OperandHandle>(module, "Operand")
      .def_prop_ro("is_tensor", [](const OperandHandle& self) { return self.value().is_tensor(); })
      .def_prop_ro("dtype",
                   [](const OperandHandle& self) {
                     return core::dtype_of(self.value(), self.driver->open().model());
                   })
      .def_prop_ro("sizes",
                   [](const OperandHandle& self) -> std::optional<nb::list> {
                     if (!self.value().is_tensor()) return nb::list();
                     const std::optional<Shape>& shape =
                         self.driver->open().model()[self.value().tensor()].type.shape;
                     return shape ? std::optional(to_list(*shape)) : std::nullopt;
                   })
      .def_prop_ro("strides", [](const OperandHandle& self) -> std::optional<nb::list> {
        if (!self.value().is_tensor() || !self.operand.tensor->view->layout) return std::nullopt;
        return to_list(self.operand.tensor->view->layout->strides);
      });
  const nb::class_<core::ModuleCall> call(module, "ModuleCall");
}

void bind_control(nb::class_<SessionHandle>& session) {
  session
      .def("decide",
           [](SessionHandle& self, nb::handle condition) {
             core::Session& open = self.driver->open();
             return open.decide(open.to_condition(self.driver->to_operand(condition)));
           })
      .def(
          "assume",
          [](SessionHandle& self, nb::handle condition, const std::string& reason,
             std::string stack_trace) {
            core::Session& open = self.driver->open();
            const auto step =
                open.at(open.add_step({.op = "assume", .stack_trace = std::move(stack_trace)}));
            open.assume(open.to_condition(self.driver->to_operand(condition)), reason);
          },
          "condition"_a, "reason"_a, "stack_trace"_a = "")
      .def(
          "branch",
          [](SessionHandle& self, nb::handle condition, const nb::callable& if_true,
             const nb::callable& if_false, std::string stack_trace) {
            Driver& driver = *self.driver;
            return driver.control("if", std::move(stack_trace), [&] {
              return driver.open().branch(
                  driver.open().to_condition(driver.to_operand(condition)),
                  [&] { return driver.to_operands(if_true()); },
                  [&] { return driver.to_operands(if_false()); });
            });
          },
          "condition"_a, "if_true"_a, "if_false"_a, "stack_trace"_a = "")
      .def(
          "loop",
          [](SessionHandle& self, nb::handle limit, nb::handle starts, nb::handle initial,
             const nb::callable& body, std::string stack_trace) {
            Driver& driver = *self.driver;
            const auto condition = [&](nb::handle given) {
              return driver.open().to_condition(driver.to_operand(given));
            };
            const auto round = [&](Size number, const Operands& carried) {
              const nb::object given =
                  body(driver.to_python(Operand{number}), driver.to_python(carried));
              return core::Loop::Round{condition(given[0]), driver.to_operands(given[1]),
                                       driver.to_operands(given[2])};
            };
            return driver.control("loop", std::move(stack_trace), [&] {
              const Size most =
                  limit.is_none() ? core::Range().highest : driver.to_operand(limit).value.size();
              return driver.open().loop(
                  {most, condition(starts), driver.to_operands(initial), round});
            });
          },
          "limit"_a.none(), "starts"_a, "initial"_a, "body"_a, "stack_trace"_a = "");
}

}  // namespace

void bind_session(nb::module_& module) {
  bind_operands(module);
  nb::class_<SessionHandle> session(module, "Session");
  bind_control(session);
  session
      .def(
          "__init__",
          [](SessionHandle* self, const core::Options& options, const std::string& manifest,
             const std::map<std::string, nb::callable>& functions,
             const std::vector<std::string>& signatures, core::StateNames state) {
            SessionHandle made;
            Driver& driver = *made.driver;
            driver.options = options;
            add_plugin(driver.options, manifest, functions, driver.translations,
                       driver.interruption);
            core::Registry& registry = driver.registry.emplace(driver.options, signatures);
            driver.session.emplace(driver.options, registry, core::choose_opset(options, registry),
                                   std::move(state));
            new (self) SessionHandle(std::move(made));
          },
          "options"_a, "manifest"_a = "", "functions"_a = nb::dict(), "signatures"_a = nb::list(),
          "state"_a = nb::set())
      .def_prop_ro("sizes",
                   [](SessionHandle& self) -> core::Sizes& { return self.driver->open().sizes(); })
      .def("input",
           [](SessionHandle& self, const std::string& name, const Recording& recording) {
             return self.driver->to_python(self.driver->open().input(name, recording));
           })
      .def(
          "weight",
          [](SessionHandle& self, core::torch::Input::Role role, const std::string& name,
             const core::TensorData* data, const Recording& recording) {
            const auto shared =
                data != nullptr ? std::make_shared<const core::TensorData>(*data) : nullptr;
            return self.driver->to_python(
                self.driver->open().weight({role, name, shared}, recording));
          },
          "role"_a, "name"_a, "data"_a.none(), "recording"_a)
      .def(
          "call",
          [](SessionHandle& self, std::string op, nb::handle arguments,
             const std::vector<std::string>& keywords, std::vector<Recording> results,
             std::string name, std::string stack_trace) {
            core::Session& open = self.driver->open();
            const uint32_t step = open.add_step({op, std::move(name), std::move(stack_trace)});
            return self.driver->to_python(
                open.call({.op = std::move(op),
                           .arguments = self.driver->to_operands(arguments),
                           .keywords = {keywords.begin(), keywords.end()},
                           .results = std::move(results),
                           .step = step}));
          },
          "op"_a, "arguments"_a, "keywords"_a = nb::list(), "results"_a = nb::list(), "name"_a = "",
          "stack_trace"_a = "")
      .def("enter",
           [](SessionHandle& self, std::string key, std::string path, std::string class_name,
              nb::handle inputs) {
             return self.driver->open().enter(
                 {std::move(key), std::move(path), std::move(class_name)},
                 self.driver->to_operands(inputs));
           })
      .def("leave",
           [](SessionHandle& self, const core::ModuleCall& call, nb::handle outputs) {
             self.driver->open().leave(call, self.driver->to_operands(outputs));
           })
      .def("finish",
           [](SessionHandle& self, const std::vector<std::pair<std::string, nb::object>>& given) {
             Driver& driver = *self.driver;
             std::vector<core::Output> outputs;
             for (const auto& [name, output] : given)
               outputs.push_back({name, driver.to_operand(output)});
             core::Draft draft = driver.open().finish(outputs);
             driver.session.reset();
             core::StateNames state = draft.state;
             core::Conversion conversion =
                 core::complete(std::move(draft), driver.options, *driver.registry);
             driver.interruption.rethrow();
             return std::pair(std::move(conversion), std::move(state));
           });
}

}  // namespace opweave::python
