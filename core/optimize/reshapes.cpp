// The leanest way to give a tensor a new shape.
#include <algorithm>

#include "core/optimize/simplify.hpp"

namespace opweave::core {
namespace {

bool only_reshapes(const Node& node) {
  return node.op == "Reshape" || node.op == "Flatten" || node.op == "Squeeze" ||
         node.op == "Unsqueeze";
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

}  // namespace

void skip_chained_reshapes(const Emission& emission) {
  Node& node = emission.node;
  if (!only_reshapes(node)) return;
  const Node* inner = emission.first_input_from({"Reshape", "Flatten", "Squeeze", "Unsqueeze"});
  if (inner == nullptr || reshape_statically(emission, inner->inputs[0])) return;
  // Without allowzero, a 0 would refer to a size of the tensor that is skipped.
  if (node.op == "Reshape" && node.attribute_or<int64_t>("allowzero", 0) != 0)
    node.inputs[0] = inner->inputs[0];
}

void use_constant_shapes(const Emission& emission) {
  if (emission.node.op == "Reshape") simplify_reshape(emission);
  if (emission.node.op == "Expand") simplify_expand(emission);
}

}  // namespace opweave::core
