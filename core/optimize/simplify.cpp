#include "core/optimize/simplify.hpp"

#include <algorithm>

#include "core/build/promotion.hpp"

namespace opweave::core {
namespace {

constexpr int64_t most_compared_elements = 4096;

/// The node that computes the first input, if it is one of `ops` and its own input is in reach.
const Node* first_input_from(const Emission& emission,
                             std::initializer_list<std::string_view> ops) {
  const Node* origin = emission.builder.origin(emission.node.inputs[0]);
  const bool fits = origin != nullptr && std::ranges::count(ops, origin->op) > 0;
  return fits && emission.builder.is_visible(origin->inputs[0]) ? origin : nullptr;
}

// A cast of a cast, or a transpose of a transpose, starts from the first one's input.
void skip_chained_casts(const Emission& emission) {
  const Node* inner = emission.node.op == "Cast" ? first_input_from(emission, {"Cast"}) : nullptr;
  if (inner == nullptr) return;
  const DType first = emission.builder.type(inner->inputs[0]).dtype;
  const DType middle = emission.builder.type(emission.node.inputs[0]).dtype;
  // An integer wraps into a narrower one, but need not once it has been a float.
  const bool keeps_family = is_floating(first) == is_floating(middle) ||
                            !is_integer(emission.type.dtype) ||
                            holds_exactly(emission.type.dtype, first);
  if (holds_exactly(middle, first) && keeps_family) emission.node.inputs[0] = inner->inputs[0];
}

void skip_chained_transposes(const Emission& emission) {
  Node& node = emission.node;
  const Node* inner = node.op == "Transpose" ? first_input_from(emission, {"Transpose"}) : nullptr;
  if (inner == nullptr) return;
  const auto* first = inner->attribute<std::vector<int64_t>>("perm");
  const auto* second = node.attribute<std::vector<int64_t>>("perm");
  if (first == nullptr || second == nullptr || first->size() != second->size()) return;
  std::vector<int64_t> both;
  for (const int64_t axis : *second) both.push_back(first->at(axis));
  node.inputs[0] = inner->inputs[0];
  node.attributes = {{"perm", both}};
}

bool is_filled_with(const Builder& builder, TensorId id, double value) {
  const TensorData* data = builder.constant(id);
  if (data == nullptr || builder.model()[id].is_weight ||
      data->element_count() > most_compared_elements || bit_width(data->dtype) < 8 ||
      (is_floating(data->dtype) && bit_width(data->dtype) == 8)) {
    return false;
  }
  return std::ranges::all_of(data->to_doubles(), [&](double element) { return element == value; });
}

// The input that an elementwise op leaves as it is, because the other is its neutral element.
std::optional<TensorId> untouched_operand(const Emission& emission) {
  const Node& node = emission.node;
  // Adding a zero turns -0.0 into 0.0.
  const bool adds = node.op == "Or" || (node.op == "Add" && is_integer(emission.type.dtype));
  const bool subtracts = node.op == "Sub" && is_integer(emission.type.dtype);
  const bool commutes = adds || node.op == "Mul" || node.op == "And";
  if (!commutes && !subtracts && node.op != "Div") return std::nullopt;
  const double neutral = adds || subtracts ? 0 : 1;
  if (is_filled_with(emission.builder, node.inputs[1], neutral)) return node.inputs[0];
  if (commutes && is_filled_with(emission.builder, node.inputs[0], neutral)) return node.inputs[1];
  return std::nullopt;
}

// An input that is the result, provided that it has the result's type.
std::optional<TensorId> passed_input(const Emission& emission) {
  Node& node = emission.node;
  const Builder& builder = emission.builder;
  const std::string& op = node.op;
  const auto is_all = [&](size_t input, Size wanted) {
    if (input >= node.inputs.size() || node.inputs[input] == no_tensor) return true;
    const auto contents = builder.contents(node.inputs[input]);
    return contents && std::ranges::count(*contents, wanted) == std::ssize(*contents);
  };
  if (op == "Concat" && emission.type.shape) {
    const auto rank = std::ssize(*emission.type.shape);
    const auto axis = (node.attribute_or<int64_t>("axis", 0) + rank) % rank;
    const auto is_empty = [&](TensorId id) {
      return builder.type(id).shape && (*builder.type(id).shape)[axis] == 0;
    };
    if (!std::ranges::all_of(node.inputs, is_empty)) std::erase_if(node.inputs, is_empty);
    return node.inputs.size() == 1 ? std::optional(node.inputs[0]) : std::nullopt;
  }
  if (op == "Not") {
    const Node* inner = first_input_from(emission, {"Not"});
    return inner != nullptr ? std::optional(inner->inputs[0]) : std::nullopt;
  }
  if (op == "Where" && is_filled_with(builder, node.inputs[0], 1)) return node.inputs[1];
  if (op == "Where" && is_filled_with(builder, node.inputs[0], 0)) return node.inputs[2];
  const auto* order = node.attribute<std::vector<int64_t>>("perm");
  if (op == "Cast" || op == "Reshape" || op == "Flatten" || op == "Expand" || op == "Tile" ||
      op == "Split" || (op == "Transpose" && order != nullptr && std::ranges::is_sorted(*order)) ||
      (op == "Slice" && is_all(4, 1)) || (op == "Pad" && is_all(1, 0))) {
    return node.inputs[0];
  }
  return untouched_operand(emission);
}

void drop_identities(const Emission& emission) {
  const std::optional<TensorId> input = passed_input(emission);
  if (!input || emission.builder.type(*input) != emission.type) return;
  if (emission.type.shape || emission.node.op == "Cast") {
    emission.node = {.op = "Identity", .inputs = {*input}, .outputs = emission.node.outputs};
  }
}

// The axes of size 1 that `longer` has beyond `shorter`, if that is all they differ in.
std::optional<Shape> extra_axes(const Shape& longer, const Shape& shorter) {
  Shape axes;
  size_t matched = 0;
  for (size_t axis = 0; axis < longer.size(); ++axis) {
    if (matched < shorter.size() && longer[axis] == shorter[matched]) {
      ++matched;
    } else if (longer[axis] == 1) {
      axes.emplace_back(static_cast<int64_t>(axis));
    } else {
      return std::nullopt;
    }
  }
  return matched == shorter.size() ? std::optional(axes) : std::nullopt;
}

// `to` in constants, with 0 for a size that stays in its place and -1 for the one that is left.
std::optional<Shape> constant_target(const Shape& from, const Shape& to, const Sizes& sizes) {
  Shape target = to;
  bool may_be_empty = false;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis] == 0) return std::nullopt;
    if (to[axis].is_static()) continue;
    const bool stays = axis < from.size() && from[axis] == to[axis];
    target[axis] = stays ? 0 : -1;
    may_be_empty |= stays && sizes.range(to[axis]).lowest < 1;
  }
  const auto open = std::ranges::count(target, Size(-1));
  return open == 0 || (open == 1 && !may_be_empty) ? std::optional(target) : std::nullopt;
}

// Rewrites the node to start from `input` with no size computed at run time, if it can.
bool reshape_statically(const Emission& emission, TensorId input) {
  Builder& builder = emission.builder;
  const std::optional<Shape> from = builder.type(input).shape;
  if (!from || !emission.type.shape) return false;
  const Shape& to = *emission.type.shape;
  const auto become = [&](const char* op, const std::optional<Shape>& operand) {
    if (!operand) return false;
    emission.node = {
        .op = op, .inputs = {input, builder.add_sizes(*operand)}, .outputs = emission.node.outputs};
    return true;
  };
  if (*from == to) {
    emission.node = {.op = "Identity", .inputs = {input}, .outputs = emission.node.outputs};
    return true;
  }
  return become("Reshape", constant_target(*from, to, builder.sizes())) ||
         become("Unsqueeze", extra_axes(to, *from)) || become("Squeeze", extra_axes(*from, to));
}

void simplify_reshape(const Emission& emission) {
  Node& node = emission.node;
  const std::optional<Shape> target = emission.builder.contents(node.inputs[1]);
  if (!target) return;
  const auto cannot_be_zero = [&](Size size) {
    return size == -1 || emission.builder.sizes().range(size).lowest > 0;
  };
  const bool has_no_zero = std::ranges::all_of(*target, cannot_be_zero);
  if (emission.builder.is_pending(node.inputs[1]) && reshape_statically(emission, node.inputs[0]))
    return;
  if (has_no_zero) node.attributes.clear();
}

void simplify_expand(const Emission& emission) {
  Builder& builder = emission.builder;
  std::optional<Shape> target = builder.contents(emission.node.inputs[1]);
  const std::optional<Shape> from = builder.type(emission.node.inputs[0]).shape;
  if (!target || !from) return;
  for (size_t back = 1; back <= std::min(target->size(), from->size()); ++back) {
    Size& size = (*target)[target->size() - back];
    if (size == (*from)[from->size() - back] && !size.is_static()) size = 1;
  }
  emission.node.inputs[1] = builder.add_sizes(*target);
}

void skip_chained_reshapes(const Emission& emission) {
  Node& node = emission.node;
  const std::initializer_list<std::string_view> ops = {"Reshape", "Flatten", "Squeeze",
                                                       "Unsqueeze"};
  const Node* inner =
      std::ranges::count(ops, node.op) > 0 ? first_input_from(emission, ops) : nullptr;
  if (inner == nullptr || reshape_statically(emission, inner->inputs[0])) return;
  // Without allowzero, a 0 would refer to a size of the tensor that is skipped.
  if (node.op == "Reshape" && node.attribute_or<int64_t>("allowzero", 0) != 0)
    node.inputs[0] = inner->inputs[0];
}

}  // namespace

void simplify(const Emission& emission) {
  if (emission.node.inputs.empty() || emission.node.inputs[0] == no_tensor) return;
  skip_chained_casts(emission);
  skip_chained_transposes(emission);
  skip_chained_reshapes(emission);
  drop_identities(emission);
  // These make the shape that is given a constant, where that is provably the same.
  if (emission.node.op == "Reshape") simplify_reshape(emission);
  if (emission.node.op == "Expand") simplify_expand(emission);
}

}  // namespace opweave::core
