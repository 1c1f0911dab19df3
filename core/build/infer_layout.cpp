// Shapes of ops that select, rearrange or make elements.
#include <algorithm>

#include "core/build/shape_rule.hpp"

namespace opweave::core {
namespace {

Shape part(const Shape& shape, size_t begin, size_t end = SIZE_MAX) {
  end = std::min(end, shape.size());
  return {shape.begin() + static_cast<ptrdiff_t>(std::min(begin, end)),
          shape.begin() + static_cast<ptrdiff_t>(end)};
}

Shape join(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Shapes reshape(const RuleInput& in) {
  Shape shape = in.contents(1, non_negative);
  const bool is_given = in.builder.contents(in.node.inputs[1]).has_value();
  const std::optional<Shape> from = in.builder.type(in.node.inputs[0]).shape;
  const bool copies_zeros = in.integer("allowzero", 0) == 0;
  for (size_t i = 0; is_given && i < shape.size(); ++i) {
    const bool has_twin = from && i < from->size();
    if (copies_zeros && shape[i] == 0) {
      shape[i] = has_twin ? (*from)[i] : in.sizes.unknown();
    } else if (!shape[i].is_static() && in.sizes.range(shape[i]).highest < 0) {
      shape[i] = -1;
    } else if (!shape[i].is_static() && !in.sizes.only_from(shape[i], Sizes::Origin::input) &&
               in.sizes.range(shape[i]).lowest < 0) {
      shape[i] = in.sizes.unknown();
    }
  }
  if (const auto open = std::ranges::find(shape, Size(-1)); open != shape.end()) {
    *open = 1;
    const Size others = in.sizes.product(shape);
    in.require(others != 0 && std::ranges::count(shape, Size(-1)) == 0,
               "a -1 that could be any size");
    *open = from ? in.sizes.floor_divide(in.sizes.product(*from), others) : in.sizes.unknown();
  }
  if (from) {
    const Size before = in.sizes.product(*from);
    const Size after = in.sizes.product(shape);
    in.require(before == after || !before.is_static() || !after.is_static(),
               "another number of elements");
  }
  return {shape};
}

Shapes flatten(const RuleInput& in) {
  const Shape shape = in.shape(0);
  const size_t axis =
      in.integer("axis", 1) == std::ssize(shape) ? shape.size() : in.axis(1, shape.size());
  return {{in.sizes.product(part(shape, 0, axis)), in.sizes.product(part(shape, axis))}};
}

Shapes squeeze(const RuleInput& in) {
  if (!in.has(1)) throw NotKnown();
  const Shape shape = in.shape(0);
  const std::vector<size_t> axes = in.axes(1, shape.size());
  Shape result;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      result.push_back(shape[axis]);
    } else {
      in.require(shape[axis] == 1 || !shape[axis].is_static(), "an axis whose size is not 1");
    }
  }
  return {result};
}

Shapes unsqueeze(const RuleInput& in) {
  Shape shape = in.shape(0);
  std::vector<size_t> axes = in.axes(1, shape.size() + in.ints(1).size());
  std::ranges::sort(axes);
  in.require(std::ranges::adjacent_find(axes) == axes.end(), "an axis twice");
  for (const size_t axis : axes) shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  return {shape};
}

Shapes transpose(const RuleInput& in) {
  const Shape shape = in.shape(0);
  if (in.node.attribute<std::vector<int64_t>>("perm") == nullptr)
    return {{shape.rbegin(), shape.rend()}};
  Shape result;
  for (const int64_t axis : in.integers("perm", shape.size(), 0)) {
    in.require(axis >= 0, "a negative axis");
    result.push_back(shape[in.wrap(axis, shape.size())]);
  }
  return {result};
}

Shapes concat(const RuleInput& in) {
  Shape shape = in.shape(0);
  const size_t axis = in.axis(0, shape.size());
  for (size_t i = 1; i < in.node.inputs.size(); ++i) {
    const Shape other = in.shape(i);
    in.require(other.size() == shape.size(), "tensors of several ranks");
    for (size_t j = 0; j < shape.size(); ++j) {
      if (j == axis) {
        shape[j] = in.sizes.add(shape[j], other[j]);
      } else if (other[j].is_static()) {
        in.require(!shape[j].is_static() || shape[j] == other[j], "sizes that differ");
        shape[j] = other[j];
      }
    }
  }
  return {shape};
}

Shapes split(const RuleInput& in) {
  const Shape shape = in.shape(0);
  const size_t axis = in.axis(0, shape.size());
  const auto count = std::ssize(in.node.outputs);
  Shape lengths = in.has(1) ? in.contents(1, non_negative)
                            : Shape(count, in.sizes.ceil_divide(shape[axis], count));
  in.require(std::ssize(lengths) == count, "another number of sizes than of outputs");
  if (!in.has(1))
    lengths.back() = in.sizes.subtract(shape[axis], in.sizes.multiply(lengths[0], count - 1));
  Shapes shapes(count, shape);
  for (size_t i = 0; i < shapes.size(); ++i) shapes[i][axis] = lengths[i];
  return shapes;
}

// A bound of a slice, counted from the front and clamped to [lowest, highest].
std::optional<Size> clamp_bound(Sizes& sizes, Size bound, Size size, Size lowest, Size highest) {
  const Range range = sizes.range(bound);
  if (range.lowest >= endless) return highest;
  if (range.highest <= -endless) return lowest;
  if (range.lowest >= 0) return sizes.min(bound, highest);
  if (range.highest < 0) return sizes.max(sizes.add(bound, size), lowest);
  return std::nullopt;
}

Shapes slice(const RuleInput& in) {
  Shape shape = in.shape(0);
  const Shape starts = in.contents(1);
  const Shape ends = in.contents(2);
  const Shape steps = in.has(4) ? in.contents(4) : Shape(starts.size(), 1);
  const std::vector<size_t> axes =
      in.axes(3, in.has(3) ? shape.size() : std::min(shape.size(), starts.size()));
  in.require(
      ends.size() == starts.size() && steps.size() == starts.size() && axes.size() == starts.size(),
      "bounds of several lengths");
  for (size_t i = 0; i < axes.size(); ++i) {
    Size& size = shape[axes[i]];
    const Range step = in.sizes.range(steps[i]);
    const bool is_forward = step.lowest > 0;
    const Size last = is_forward ? size : in.sizes.subtract(size, 1);
    const auto start = clamp_bound(in.sizes, starts[i], size, 0, last);
    const auto end = clamp_bound(in.sizes, ends[i], size, is_forward ? 0 : -1, last);
    if (size == 0 || (starts[i] == -1 && steps[i] == -1 && end == Size(-1))) continue;
    if (!start || !end || (!is_forward && step.highest >= 0)) {
      size = in.sizes.unknown();
      continue;
    }
    const Size count =
        in.sizes.max(in.sizes.ceil_divide(in.sizes.subtract(*end, *start), steps[i]), 0);
    // Backwards, the bounds of an empty axis are out of order.
    size = is_forward || in.sizes.range(size).lowest > 0 ? count : in.sizes.min(count, size);
  }
  return {shape};
}

Shapes pad(const RuleInput& in) {
  Shape shape = in.shape(0);
  const Shape pads = in.contents(1);
  const std::vector<size_t> axes = in.axes(3, shape.size());
  in.require(pads.size() == 2 * axes.size(), "pads of the wrong length");
  for (size_t i = 0; i < axes.size(); ++i) {
    shape[axes[i]] = in.sizes.add(shape[axes[i]], in.sizes.add(pads[i], pads[axes.size() + i]));
  }
  return {shape};
}

Shapes tile(const RuleInput& in) {
  Shape shape = in.shape(0);
  const Shape repeats = in.contents(1, non_negative);
  in.require(repeats.size() == shape.size(), "repeats of the wrong length");
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = in.sizes.multiply(shape[i], repeats[i]);
  return {shape};
}

Shapes gather(const RuleInput& in) {
  const Shape shape = in.shape(0);
  const size_t axis = in.axis(0, shape.size());
  return {join(join(part(shape, 0, axis), in.shape(1)), part(shape, axis + 1))};
}

Shapes gather_nd(const RuleInput& in) {
  const Shape indices = in.shape(1);
  if (indices.empty() || !indices.back().is_static()) throw NotKnown();
  const auto indexed = static_cast<size_t>(in.integer("batch_dims", 0) + indices.back().value());
  return {join(part(indices, 0, indices.size() - 1), part(in.shape(0), indexed))};
}

Shapes range(const RuleInput& in) {
  for (const TensorId id : in.node.inputs) {
    if (!in.builder.contents(id) || !in.builder.type(id).shape->empty()) throw NotKnown();
  }
  const Size span = in.sizes.subtract(in.contents(1)[0], in.contents(0)[0]);
  return {{in.sizes.max(in.sizes.ceil_divide(span, in.contents(2)[0]), 0)}};
}

Shapes change_depth(const RuleInput& in) {
  const Shape shape = in.shape(0);
  const int64_t block = in.integer("blocksize", 1);
  in.require(shape.size() == 4, "a rank other than 4");
  const auto scale = [&](Size size, int64_t factor, bool grows) {
    return grows ? in.sizes.multiply(size, factor) : in.sizes.floor_divide(size, factor);
  };
  const bool spreads = in.node.op == "DepthToSpace";
  return {{shape[0], scale(shape[1], block * block, !spreads), scale(shape[2], block, spreads),
           scale(shape[3], block, spreads)}};
}

Shapes one_hot(const RuleInput& in) {
  Shape shape = in.shape(0);
  const auto axis = static_cast<ptrdiff_t>(in.axis(-1, shape.size() + 1));
  const Shape depth = in.contents(1, non_negative);
  in.require(depth.size() == 1, "a depth that is not one number");
  shape.insert(shape.begin() + axis, depth[0]);
  return {shape};
}

}  // namespace

void add_layout_rules(ShapeRules& rules) {
  rules.insert({
      {"Concat", concat},
      {"ConstantOfShape", [](const RuleInput& in) { return Shapes{in.contents(0, non_negative)}; }},
      {"DepthToSpace", change_depth},
      {"Expand",
       [](const RuleInput& in) {
         return Shapes{in.broadcast(in.shape(0), in.contents(1, non_negative))};
       }},
      {"Flatten", flatten},
      {"Gather", gather},
      {"GatherElements", [](const RuleInput& in) { return Shapes{in.shape(1)}; }},
      {"GatherND", gather_nd},
      {"OneHot", one_hot},
      {"Pad", pad},
      {"Range", range},
      {"Reshape", reshape},
      {"Slice", slice},
      {"SpaceToDepth", change_depth},
      {"Split", split},
      {"Squeeze", squeeze},
      {"Tile", tile},
      {"Transpose", transpose},
      {"Unsqueeze", unsqueeze},
  });
}

}  // namespace opweave::core
