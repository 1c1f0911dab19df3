// The names and the fixed sizes that options give to a program's dynamic axes.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "core/replay/recorded.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

class Axes {
 public:
  Axes(const torch::Program& program, Session& session, Recorded& recorded)
      : journal_(session.journal()), sizes_(session.sizes()), recorded_(recorded) {
    for (size_t i = 0; i < program.inputs.size(); ++i) {
      if (program.inputs[i].role != torch::Input::Role::user) continue;
      names_.push_back(program.inputs[i].name);
      const torch::Variable& variable =
          program[std::get<torch::VariableId>(program.graph.inputs[i].value)];
      shapes_.push_back(variable.size ? Shape{*variable.size}
                                      : variable.type.shape.value_or(Shape{}));
    }
  }

  void settle(const Options& options) {
    rename(names_, options.input_names, "input");
    for (const AxisName& given : options.input_axis_names) name(given);
    for (const auto& [axis, size] : options.fixed_axes) fix(axis, size);
    for (const Shape& shape : shapes_) {
      for (const Size size : shape) {
        for (const uint32_t symbol : sizes_.symbols(size)) {
          const std::optional<int64_t> hint =
              options.fixes_all_axes ? sizes_.atom(symbol).hint : std::nullopt;
          recorded_.bind(symbol, hint ? *hint : sizes_.size_of_atom(symbol));
        }
      }
    }
  }

 private:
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
      journal_.warn("static-axis",
                    fmt::format("axis {} of input '{}' is fixed at {}, so it is not named '{}'",
                                given.axis, given.value, size.value(), given.name),
                    "declare it in 'dynamic_shapes' when exporting");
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
        colon != std::string::npos ? parse_integer(axis.substr(colon + 1)) : std::nullopt;
    if (number) return fix(size_at(axis.substr(0, colon), *number), value, axis);
    std::map<std::string, Size> known = named_;
    for (const Shape& shape : shapes_) {
      for (const Size size : shape) {
        if (!size.is_static()) known.emplace(sizes_.format(size), size);
      }
    }
    if (!known.contains(axis)) {
      throw Error(fmt::format("no axis is named '{}'; the dynamic ones are [{}]", axis,
                              fmt::join(std::views::keys(known), ", ")),
                  "a .pt2 does not keep the names of axes: add --name-axis INPUT:AXIS=" + axis +
                      ", or use --fix-axis INPUT:AXIS=SIZE");
    }
    fix(known.at(axis), value, axis);
    const auto [first, last] = namesakes_.equal_range(axis);
    for (auto other = first; other != last; ++other) fix(other->second, value, axis);
  }

  void fix(Size size, int64_t value, const std::string& axis) {
    const std::optional<uint32_t> symbol = sizes_.linear_symbol(size);
    if (symbol) {
      const Sizes::Polynomial& terms = sizes_.terms(size);
      const int64_t offset = terms.size() == 2 ? terms[0].coefficient : 0;
      const Size solved =
          sizes_.floor_divide(sizes_.subtract(value, offset), terms.back().coefficient);
      const Range range = sizes_.atom(*symbol).range;
      if (solved.value() >= range.lowest && solved.value() <= range.highest)
        recorded_.bind(*symbol, solved);
    }
    if (recorded_.size(size) == Size(value)) return;
    const Range range = sizes_.range(recorded_.size(size).value_or(size));
    throw Error(
        fmt::format("axis '{}' cannot be {}: the program takes {}, from {} to {}", axis, value,
                    sizes_.format(size), range.lowest,
                    range.highest == Range{}.highest ? "any size" : std::to_string(range.highest)));
  }

  Journal& journal_;
  Sizes& sizes_;
  Recorded& recorded_;
  std::vector<std::string> names_;
  std::vector<Shape> shapes_;
  std::map<std::string, Size> named_;
  std::multimap<std::string, Size> namesakes_;
  std::set<Size> titled_;
};

}  // namespace

void settle_axes(const torch::Program& program, const Options& options, Session& session,
                 Recorded& recorded) {
  Axes(program, session, recorded).settle(options);
}

}  // namespace opweave::core
