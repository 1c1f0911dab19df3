// Tells a front end in Python what types an op gives, by lowering it in a session of its own.
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/build/promotion.hpp"
#include "core/session/session.hpp"
#include "python/native/bindings.hpp"

namespace opweave::python {
namespace {

using core::Operand;
using core::Size;
using core::Sizes;
using core::Value;
using Kind = core::torch::Variable::Kind;
using namespace nb::literals;

class Typist {
 public:
  explicit Typist(core::Options options)
      : options_(std::move(options)),
        registry_(options_),
        session_(options_, registry_, core::draft_opset) {}
  Typist(const Typist&) = delete;
  Typist& operator=(const Typist&) = delete;

  Sizes& sizes() { return session_.sizes(); }

  /// Equal sizes are one object, so Python can compare and hash them by identity.
  nb::object to_python(Size size) {
    if (size.is_static()) return nb::int_(size.value());
    const auto [entry, is_new] = interned_.try_emplace(size);
    if (is_new) entry->second = nb::cast(size, nb::rv_policy::copy);
    return entry->second;
  }

  nb::object symbol(const std::string& name, bool from_input, core::Range range,
                    std::optional<int64_t> hint) {
    const Size size =
        sizes().symbol(name, from_input ? Sizes::Origin::input : Sizes::Origin::data, range, hint);
    builder().add_source(size, {builder().add_input({DType::int64, core::Shape()})});
    return to_python(size);
  }

  /// Nothing, unless a row translates the op and tells the dtype and the rank of each result.
  std::optional<nb::list> infer(const std::string& op, nb::handle arguments,
                                const std::vector<std::string>& keywords, size_t count) {
    try {
      const uint32_t step = session_.add_step({op});
      const Operand result = session_.call({.op = op,
                                            .arguments = *to_operand(arguments).list,
                                            .keywords = {keywords.begin(), keywords.end()},
                                            .results = std::vector<core::Recording>(count),
                                            .step = step});
      if (session_.journal().report.steps[step].outcome != core::Step::Outcome::translated)
        return std::nullopt;
      nb::list described;
      return describe(result, described) ? std::optional(described) : std::nullopt;
    } catch (const std::runtime_error&) {
      return std::nullopt;
    }
  }

  std::optional<bool> decide(Size condition, const std::vector<Size>& facts) {
    core::KnownConditions known;
    for (const Size fact : facts) known.emplace_back(Value::condition(fact), true);
    return core::decide(sizes(), known, Value::condition(condition));
  }

 private:
  core::Builder& builder() { return session_.store().emitter().builder(); }

  // Each tensor is new, as rows may count on two arguments being the same.
  Operand to_operand(nb::handle given) {
    if (given.is_none()) return {};
    if (nb::isinstance<core::Recording>(given))
      return session_.store().hold(core::refine(session_.store().emitter(), builder().add_input({}),
                                                {nb::cast<const core::Recording&>(given).type}));
    if (nb::isinstance<nb::bool_>(given)) return {Value::boolean(nb::cast<bool>(given))};
    if (nb::isinstance<Kind>(given)) {
      const bool is_float = nb::cast<Kind>(given) == Kind::floating;
      return {Value::held_in(
          is_float ? Value::Kind::floating : Value::Kind::boolean,
          builder().add_input({is_float ? DType::float64 : DType::boolean, core::Shape()}))};
    }
    if (nb::isinstance<nb::int_>(given) || nb::isinstance<Size>(given))
      return {nb::cast<Size>(given)};
    if (nb::isinstance<nb::float_>(given)) return {Value::floating(nb::cast<double>(given))};
    if (nb::isinstance<nb::str>(given)) return {Value::string(nb::cast<std::string>(given))};
    if (nb::isinstance<DTypeLiteral>(given)) return {nb::cast<DTypeLiteral>(given).dtype};
    if (!nb::isinstance<nb::list>(given))
      return {Value::complex_number(nb::cast<std::complex<double>>(given))};
    core::Operands items;
    for (const nb::handle item : given) items.push_back(to_operand(item));
    return Operand::of_list(std::move(items));
  }

  bool describe(const Operand& operand, nb::list& into) {
    if (operand.list) {
      nb::list items;
      into.append(items);
      return std::ranges::all_of(*operand.list,
                                 [&](const Operand& item) { return describe(item, items); });
    }
    const Value& value = operand.tensor != nullptr ? operand.tensor->view->value : operand.value;
    if (!value.is_tensor()) return describe_number(value, into);
    const DType dtype = core::dtype_of(value, session_.model());
    const std::optional<core::Shape>& shape = session_.model()[value.tensor()].type.shape;
    if (dtype == DType::unknown || !shape) return false;
    nb::list sizes;
    for (const Size size : *shape) sizes.append(to_python(size));
    into.append(nb::make_tuple(dtype, sizes));
    return true;
  }

  bool describe_number(const Value& value, nb::list& into) {
    const bool is_constant = value.is_constant_number();
    switch (value.kind()) {
      case Value::Kind::none:
        into.append(nb::none());
        return true;
      case Value::Kind::integer:
        into.append(to_python(value.size()));
        return true;
      case Value::Kind::boolean:
        into.append(is_constant ? nb::cast(value.size() != 0) : nb::cast(Kind::boolean));
        return true;
      case Value::Kind::floating:
        into.append(is_constant ? nb::cast(value.number().real()) : nb::cast(Kind::floating));
        return true;
      default:
        return false;
    }
  }

  core::Options options_;
  core::Registry registry_;
  core::Session session_;
  std::map<Size, nb::object> interned_;
};

auto arithmetic(Size (Sizes::*operation)(Size, Size)) {
  return [operation](Typist& typist, Size left, Size right) {
    return typist.to_python((typist.sizes().*operation)(left, right));
  };
}

bool has_new_symbol(Typist& typist, Size size) {
  return std::ranges::any_of(typist.sizes().symbols(size), [&](uint32_t id) {
    return typist.sizes().atom(id).origin == Sizes::Origin::builder;
  });
}

nb::list symbols_in(Typist& typist, Size size) {
  nb::list symbols;
  for (const uint32_t id : typist.sizes().symbols(size))
    symbols.append(typist.to_python(typist.sizes().size_of_atom(id)));
  return symbols;
}

std::optional<int64_t> at_long_axes(Typist& typist, Size size) {
  constexpr int64_t long_axis = 5040;
  return typist.sizes().evaluate(size, [](const Sizes::Atom& symbol) {
    return std::max(symbol.range.lowest, std::min(int64_t{long_axis}, symbol.range.highest));
  });
}

}  // namespace

void bind_typist(nb::module_& module) {
  nb::class_<Typist>(module, "Typist")
      .def(nb::init<core::Options>())
      .def(
          "symbol",
          [](Typist& typist, const std::string& name, bool from_input,
             std::optional<int64_t> lowest, std::optional<int64_t> highest,
             std::optional<int64_t> hint) {
            const core::Range open;
            return typist.symbol(name, from_input,
                                 {lowest.value_or(open.lowest), highest.value_or(open.highest)},
                                 hint);
          },
          "name"_a, "from_input"_a, "lowest"_a.none(), "highest"_a.none(), "hint"_a.none())
      .def("infer", &Typist::infer)
      .def("decide", &Typist::decide)
      .def("add", arithmetic(&Sizes::add))
      .def("subtract", arithmetic(&Sizes::subtract))
      .def("multiply", arithmetic(&Sizes::multiply))
      .def("floor_divide", arithmetic(&Sizes::floor_divide))
      .def("modulo", arithmetic(&Sizes::modulo))
      .def("min", arithmetic(&Sizes::min))
      .def("max", arithmetic(&Sizes::max))
      .def("less", arithmetic(&Sizes::less))
      .def("equal", arithmetic(&Sizes::equal))
      .def("has_new_symbol", &has_new_symbol)
      .def("symbols", &symbols_in)
      .def("at_long_axes", &at_long_axes)
      .def("hint", [](Typist& typist, Size size) { return typist.sizes().hint(size); })
      .def("format", [](Typist& typist, Size size) { return typist.sizes().format(size); })
      .def("range",
           [](Typist& typist, Size size) {
             const core::Range range = typist.sizes().range(size);
             return std::pair(range.lowest, range.highest);
           })
      .def("copy_sizes_to",
           [](Typist& typist, core::torch::Program& program) { program.sizes = typist.sizes(); });
}

}  // namespace opweave::python
