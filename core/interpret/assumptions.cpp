#include "core/interpret/assumptions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "core/lower/checks.hpp"
#include "core/lower/conversions.hpp"
#include "core/lower/emit.hpp"
#include "core/lower/invoke.hpp"

namespace opweave::core {
namespace {

// No axis is this long, so a bound from here on is none.
constexpr int64_t endless = int64_t{1} << 62;
constexpr const char* assumed = "PyTorch assumed this when it captured the model";

template <class Work>
void insist_on(Interpreter& interpreter, const std::string& what, const Work& work) {
  const auto declined = catch_decline(work);
  if (!declined || !interpreter.lowering.options.checks) return;
  interpreter.failures.insist({.code = "unsupported-check",
                               .message = "cannot check " + what,
                               .step = interpreter.lowering.step,
                               .details = {declined->what()},
                               .help = "if all inputs will meet it, pass --no-checks"});
}

class InputSizes {
 public:
  explicit InputSizes(Lowering& lowering) : lowering_(lowering), sizes_(lowering.model.sizes) {}

  /// `size` is what the program takes the axis, or the int, at `source` to be.
  void add(Size size, Builder::Source source, const std::string& name, bool is_named) {
    if (size.is_static()) return;
    // The range of `size` would prove its own check, so that is made on a size of no known range.
    const Size actual = sizes_.unknown(source.axis ? non_negative : Range{});
    lowering_.builder.add_source(actual, source);
    const std::string text = sizes_.format(size);
    const bool is_symbol = sizes_.lone_atom(size) != nullptr &&
                           sizes_.lone_atom(size)->operation == Sizes::Operation::symbol;
    if (!seen_.insert(size).second) {
      repeats_.push_back({actual, size, name + " == " + text, is_named});
      return;
    }
    const bool has_title =
        sizes_.lone_atom(size) == nullptr || text != sizes_.lone_atom(size)->name;
    sizes_.set_name(actual, has_title && is_symbol ? text : name);
    const Range range = sizes_.range(size);
    if (range.lowest > -endless) check(sizes_.negate(sizes_.less(actual, range.lowest)));
    if (range.highest < endless) check(sizes_.negate(sizes_.less(range.highest, actual)));
    // As a difference, so that `size` is computed from its symbols and not read from this axis.
    if (!is_symbol) check(sizes_.equal(sizes_.subtract(actual, size), 0), name + " == " + text);
  }

  /// One check serves all, as a decoder's cache repeats its sizes hundreds of times.
  void check_repeats() {
    if (repeats_.empty()) return;
    Shape actual;
    Shape wanted;
    std::vector<std::string> texts;
    for (const Repeat& repeat : repeats_) {
      actual.push_back(repeat.actual);
      wanted.push_back(repeat.wanted);
      if (texts.size() < 4) texts.push_back(texts.size() < 3 ? repeat.text : "so on");
    }
    Builder& builder = lowering_.builder;
    const TensorId same =
        emit(lowering_, "Equal", {builder.add_sizes(actual), builder.add_sizes(wanted)});
    const TensorId all =
        emit(lowering_, "ReduceMin", {to_tensor(lowering_, same, DType::int32).tensor()});
    assume(lowering_, to_scalar(lowering_, to_tensor(lowering_, all, DType::boolean)),
           std::ranges::all_of(repeats_, &Repeat::is_named) ? "" : assumed,
           fmt::format("{}", fmt::join(texts, " and ")));
  }

 private:
  struct Repeat {
    Size actual, wanted;
    std::string text;
    /// The user has said so, by giving both axes one name.
    bool is_named;
  };

  void check(Size condition, std::string text = {}) {
    assume(lowering_, Value::condition(condition), assumed, std::move(text));
  }

  Lowering& lowering_;
  Sizes& sizes_;
  std::set<Size> seen_;
  std::vector<Repeat> repeats_;
};

/// Tells what PyTorch assumes of every axis, that it is longer than 1, from what the model asked.
class UsualGuards {
 public:
  UsualGuards(const torch::Program& program, Sizes& sizes) : sizes_(sizes) {
    std::set<Shape> shapes;
    for (const torch::Variable& variable : program.variables) {
      if (!variable.type.shape || !shapes.insert(*variable.type.shape).second) continue;
      // PyTorch's kernels also take neighbouring axes as one.
      const std::span shape(*variable.type.shape);
      for (size_t first = 0; first < shape.size(); ++first) {
        for (size_t count = 1; first + count <= shape.size(); ++count)
          axes_.insert(sizes.product(shape.subspan(first, count)));
      }
    }
  }

  bool contain(Size condition) {
    const Sizes::Atom* lone = sizes_.lone_atom(condition);
    if (lone != nullptr &&
        (lone->operation == Sizes::Operation::min || lone->operation == Sizes::Operation::max)) {
      const Sizes::Atom both = *lone;
      const bool is_or = both.operation == Sizes::Operation::max;
      if (is_or ? contain(both.left) || contain(both.right)
                : contain(both.left) && contain(both.right))
        return true;
    }
    const Sizes::Atom* negated = sizes_.negated_atom(condition);
    lone = sizes_.lone_atom(condition);
    if (negated != nullptr && negated->operation == Sizes::Operation::equal) {
      const Size difference = sizes_.subtract(negated->left, negated->right);
      if (axes_.contains(sizes_.add(1, difference)) ||
          axes_.contains(sizes_.subtract(1, difference)))
        return true;
    } else if (const Sizes::Atom* order = negated != nullptr ? negated : lone;
               order != nullptr && order->operation == Sizes::Operation::less) {
      const auto [low, high] = negated != nullptr ? std::pair(order->right, order->left)
                                                  : std::pair(order->left, order->right);
      const Size excess = sizes_.subtract(sizes_.subtract(high, low), negated != nullptr ? 0 : 1);
      if (axes_.contains(sizes_.add(excess, 2)) || axes_.contains(sizes_.add(excess, 1)))
        return true;
    }
    return sizes_.substitute(condition, [&](uint32_t symbol) { return lengthened(symbol); }) ==
           Size(1);
  }

 private:
  Size lengthened(uint32_t symbol) {
    const Sizes::Atom atom = sizes_.atom(symbol);
    if (atom.origin != Sizes::Origin::input || atom.range.highest < 2)
      return sizes_.size_of_atom(symbol);
    const auto [entry, is_new] = long_sizes_.try_emplace(symbol);
    if (is_new)
      entry->second = sizes_.unknown(
          {std::max<int64_t>(atom.range.lowest, 2), std::min(atom.range.highest, endless)});
    return entry->second;
  }

  Sizes& sizes_;
  std::set<Size> axes_;
  std::map<uint32_t, Size> long_sizes_;
};

// Formulas take a bare function for one of ATen's, but these are Python's.
void call_pythons_functions(Formula& formula) {
  std::ranges::for_each(formula.operands, call_pythons_functions);
  if (formula.kind != Formula::Kind::call || namespace_of(formula.text).empty()) return;
  std::string name = formula.text.substr(formula.text.find_last_of(".:") + 1);
  if (name.starts_with('_')) name.erase(0, 1);
  const std::set<std::string_view> prefixed = {"min", "max", "int", "float", "sqrt", "log2"};
  formula.text = (prefixed.contains(name) ? "operator::sym_" : "operator::") + name;
  if ((name != "min" && name != "max") || formula.operands.size() <= 2) return;
  Formula rest = formula;
  rest.text = "python::" + name;
  rest.operands.erase(rest.operands.begin());
  call_pythons_functions(rest);
  formula.operands = {formula.operands[0], rest};
}

Formula parse_guard(std::string text) {
  for (size_t at = 0; (at = text.find(".size()", at)) != std::string::npos;)
    text.replace(at, 7, ".shape");
  try {
    Formula formula = parse_formula(text);
    call_pythons_functions(formula);
    return formula;
  } catch (const Error& error) {
    throw Declined(error.what());
  }
}

}  // namespace

void check_input_sizes(Interpreter& interpreter, const Values& inputs) {
  Lowering& lowering = interpreter.lowering;
  insist_on(interpreter, "the sizes of the inputs", [&] {
    InputSizes sizes(lowering);
    for (size_t i = 0, position = 0; i < inputs.size(); ++i) {
      if (inputs[i].is_none()) continue;
      const TensorId id = lowering.builder.inputs().at(position);
      const Tensor input = lowering.model[id];
      if (inputs[i].kind() == Value::Kind::integer)
        sizes.add(inputs[i].size(), {id}, input.name, false);
      for (int64_t axis = 0; input.type.shape && axis < std::ssize(*input.type.shape); ++axis) {
        const bool is_named =
            std::ranges::any_of(lowering.options.input_axis_names, [&](const AxisName& given) {
              return (given.value == input.name || given.value == std::to_string(position)) &&
                     given.axis == axis &&
                     given.name == lowering.model.sizes.format((*input.type.shape)[axis]);
            });
        sizes.add((*input.type.shape)[axis], {id, axis},
                  fmt::format("{}.shape[{}]", input.name, axis), is_named);
      }
      ++position;
    }
    sizes.check_repeats();
  });
}

void check_guards(Interpreter& interpreter, const Values& inputs) {
  if (interpreter.program.guards.empty() && interpreter.assertions.empty()) return;
  Lowering& lowering = interpreter.lowering;
  UsualGuards usual(interpreter.program, lowering.model.sizes);
  const auto check = [&](const Value& condition, const std::string& text) {
    const bool is_symbolic = condition.tensor() == no_tensor && !condition.size().is_static() &&
                             lowering.model.sizes.only_from(condition.size(), Sizes::Origin::input);
    if (!is_symbolic || !usual.contain(condition.size()))
      assume(lowering, condition, assumed, is_symbolic ? "" : text);
  };
  const Value all = inputs;
  for (const std::string& guard : interpreter.program.guards) {
    // An input of an ONNX model has no place in memory.
    if (guard.find(".stride()") != std::string::npos ||
        guard.find(".storage_offset()") != std::string::npos)
      continue;
    insist_on(interpreter, "the guard " + guard, [&] {
      check(evaluate_formula(
                lowering, parse_guard(guard), nullptr,
                [&](std::string_view name) { return name == "inputs" ? &all : nullptr; }),
            guard);
    });
  }
  for (const Interpreter::Assertion& assertion : interpreter.assertions) {
    lowering.step = assertion.step;
    insist_on(interpreter, "this guard", [&] { check(assertion.condition, assertion.text); });
  }
  lowering.step = no_step;
}

}  // namespace opweave::core
