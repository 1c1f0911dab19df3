// Checks what the types of a model's inputs assume: ranges, and sizes that follow from others.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/emit/checks.hpp"
#include "core/emit/conversions.hpp"
#include "core/session/boundary.hpp"

namespace opweave::core {
namespace {

constexpr const char* assumed = "the model was captured for such inputs only";

class InputSizes {
 public:
  explicit InputSizes(Emitter& emitter) : emitter_(emitter), sizes_(emitter.model().sizes) {}

  /// `size` is what the program takes the axis, or the int, at `source` to be.
  void add(Size size, Builder::Source source, const std::string& name, bool is_named) {
    if (size.is_static()) return;
    // The range of `size` would prove its own check, so that is made on a size of no known range.
    const Size actual = sizes_.unknown(source.axis ? non_negative : Range{});
    emitter_.builder().add_source(actual, source);
    const std::string text = sizes_.format(size);
    const bool is_symbol = sizes_.lone_atom(size) != nullptr &&
                           sizes_.lone_atom(size)->operation == Sizes::Operation::symbol;
    if (!seen_.insert(size).second) {
      repeated_.push_back(actual);
      wanted_.push_back(size);
      if (texts_.size() < 4) texts_.push_back(texts_.size() < 3 ? name + " == " + text : "so on");
      are_all_named_ &= is_named;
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
    if (repeated_.empty()) return;
    Builder& builder = emitter_.builder();
    const TensorId same =
        emitter_.emit("Equal", {builder.add_sizes(repeated_), builder.add_sizes(wanted_)});
    const TensorId all =
        emitter_.emit("ReduceMin", {to_tensor(emitter_, same, DType::int32).tensor()});
    assume(emitter_, to_scalar(emitter_, to_tensor(emitter_, all, DType::boolean)),
           are_all_named_ ? "" : assumed, fmt::format("{}", fmt::join(texts_, " and ")));
  }

 private:
  void check(Size condition, std::string text = {}) {
    assume(emitter_, Value::condition(condition), assumed, std::move(text));
  }

  Emitter& emitter_;
  Sizes& sizes_;
  std::set<Size> seen_;
  /// The axes whose size an earlier one has, those sizes, and the first few in words.
  Shape repeated_, wanted_;
  std::vector<std::string> texts_;
  /// The user has said so, by giving both axes one name.
  bool are_all_named_ = true;
};

}  // namespace

void check_input_sizes(Emitter& emitter, const std::vector<std::pair<TensorId, Value>>& inputs,
                       const std::vector<AxisName>& names) {
  InputSizes sizes(emitter);
  for (size_t position = 0; position < inputs.size(); ++position) {
    const auto& [id, value] = inputs[position];
    const std::string name = emitter.model()[id].name;
    if (value.kind() == Value::Kind::integer) sizes.add(value.size(), {id}, name, false);
    const Shape shape = emitter.model()[id].type.shape.value_or(Shape{});
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      const bool is_named = std::ranges::any_of(names, [&](const AxisName& given) {
        return given.axis == axis &&
               (given.value == name || given.value == std::to_string(position)) &&
               given.name == emitter.model().sizes.format(shape[axis]);
      });
      sizes.add(shape[axis], {id, axis}, fmt::format("{}.shape[{}]", name, axis), is_named);
    }
  }
  sizes.check_repeats();
}

}  // namespace opweave::core
