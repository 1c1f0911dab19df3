// The names and the fixed sizes that options give to dynamic axes.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/interpret/boundary.hpp"
#include "core/registry/scanner.hpp"

namespace opweave::core {
namespace {

class Axes {
 public:
  explicit Axes(Interpreter& interpreter)
      : interpreter_(interpreter),
        sizes_(interpreter.lowering.model.sizes),
        names_(user_input_names(interpreter.program, interpreter.lowering.options)) {
    const torch::Program& program = interpreter.program;
    for (size_t i = 0; i < program.inputs.size(); ++i) {
      if (program.inputs[i].role != torch::Input::Role::user) continue;
      const torch::Variable& variable =
          program[std::get<torch::VariableId>(program.graph.inputs[i].value)];
      shapes_.push_back(variable.size ? Shape{*variable.size}
                                      : variable.type.shape.value_or(Shape{}));
    }
  }

  void settle() {
    const Options& options = interpreter_.lowering.options;
    for (const AxisName& given : options.input_axis_names) name(given);
    for (const auto& [axis, size] : options.fixed_axes) fix(axis, size);
    for (const Shape& shape : shapes_) {
      for (const Size size : shape) {
        for (const uint32_t symbol : sizes_.symbols(size))
          interpreter_.recorded.bind(symbol, sizes_.size_of_atom(symbol));
        if (const auto symbol = linear_symbol(size))
          interpreter_.lowering.linear_sources.emplace(*symbol, size);
      }
    }
  }

 private:
  // The x of a size a*x + b.
  std::optional<uint32_t> linear_symbol(Size size) const {
    if (size.is_static()) return std::nullopt;
    const Sizes::Polynomial& terms = sizes_.terms(size);
    const bool is_linear = terms.back().atoms.size() == 1 &&
                           (terms.size() == 1 || (terms.size() == 2 && terms[0].atoms.empty()));
    const bool is_symbol =
        is_linear && sizes_.atom(terms.back().atoms[0]).operation == Sizes::Operation::symbol;
    return is_symbol ? std::optional(terms.back().atoms[0]) : std::nullopt;
  }

  Size size_at(const std::string& input, int64_t axis) const {
    const size_t position = find_position(input, names_, "input");
    const int64_t rank = std::ssize(shapes_[position]);
    if (axis < -rank || axis >= rank)
      throw Error(
          fmt::format("input '{}' has {} axes, so no axis {}", names_[position], rank, axis));
    return shapes_[position][(axis + rank) % rank];
  }

  void name(const AxisName& given) {
    const Size size = size_at(given.value, given.axis);
    if (size.is_static()) {
      interpreter_.lowering.report.diagnostics.push_back(
          {.severity = Diagnostic::Severity::warning,
           .code = "static-axis",
           .message = fmt::format("axis {} of input '{}' is fixed at {}, so it is not named '{}'",
                                  given.axis, given.value, size.value(), given.name),
           .help = "declare it in 'dynamic_shapes' when exporting"});
      named_.emplace(given.name, size);
      return;
    }
    if (titled_.insert(size).second) sizes_.set_name(size, given.name);
    // One name for two sizes says that they are equal, which the program need not know.
    if (named_.emplace(given.name, size).first->second != size)
      namesakes_.emplace(given.name, size);
  }

  void fix(const std::string& axis, int64_t value) {
    const size_t colon = axis.rfind(':');
    const auto number =
        colon != std::string::npos ? parse_number(axis.substr(colon + 1)) : std::nullopt;
    if (number && number->is_constant_int())
      return fix(size_at(axis.substr(0, colon), number->size().value()), value, axis);
    std::map<std::string, Size> known = named_;
    for (const Shape& shape : shapes_) {
      for (const Size size : shape) {
        if (!size.is_static()) known.emplace(sizes_.format(size), size);
      }
    }
    if (!known.contains(axis)) {
      std::vector<std::string> names;
      for (const auto& entry : known) names.push_back(entry.first);
      throw Error(fmt::format("no axis is named '{}'; the dynamic ones are [{}]", axis,
                              fmt::join(names, ", ")),
                  "a .pt2 does not keep the names of axes: add --name-axis INPUT:AXIS=" + axis +
                      ", or use --fix-axis INPUT:AXIS=SIZE");
    }
    fix(known.at(axis), value, axis);
    const auto [first, last] = namesakes_.equal_range(axis);
    for (auto other = first; other != last; ++other) fix(other->second, value, axis);
  }

  void fix(Size size, int64_t value, const std::string& axis) {
    const std::optional<uint32_t> symbol = linear_symbol(size);
    if (symbol) {
      const Sizes::Polynomial& terms = sizes_.terms(size);
      const int64_t offset = terms.size() == 2 ? terms[0].coefficient : 0;
      const Size solved =
          sizes_.floor_divide(sizes_.subtract(value, offset), terms.back().coefficient);
      const Range range = sizes_.atom(*symbol).range;
      if (solved.value() >= range.lowest && solved.value() <= range.highest)
        interpreter_.recorded.bind(*symbol, solved);
    }
    if (interpreter_.recorded.size(size) == Size(value)) return;
    const Range range = sizes_.range(interpreter_.recorded.size(size).value_or(size));
    throw Error(
        fmt::format("axis '{}' cannot be {}: the program takes {}, from {} to {}", axis, value,
                    sizes_.format(size), range.lowest,
                    range.highest == Range{}.highest ? "any size" : std::to_string(range.highest)));
  }

  Interpreter& interpreter_;
  Sizes& sizes_;
  std::vector<std::string> names_;
  std::vector<Shape> shapes_;
  std::map<std::string, Size> named_;
  std::multimap<std::string, Size> namesakes_;
  std::set<Size> titled_;
};

}  // namespace

size_t find_position(const std::string& given, const std::vector<std::string>& names,
                     const char* what) {
  if (const auto found = std::ranges::find(names, given); found != names.end())
    return found - names.begin();
  const auto number = parse_number(given);
  if (number && number->is_constant_int() &&
      static_cast<size_t>(number->size().value()) < names.size())
    return number->size().value();
  throw Error(fmt::format("the model has no {0} '{1}'; its {0}s are {2}", what, given,
                          fmt::join(names, ", ")));
}

void settle_axes(Interpreter& interpreter) { Axes(interpreter).settle(); }

}  // namespace opweave::core
