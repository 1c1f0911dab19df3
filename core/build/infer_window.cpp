// Shapes of convolutions, pools and other ops over spatial axes.
#include <cmath>

#include "core/build/shape_rule.hpp"

namespace opweave::core {
namespace {

struct Window {
  /// How far it reaches, with its dilation.
  Size extent;
  int64_t stride, pad_before, pad_after;
};

std::vector<Window> windows(const RuleInput& in, const Shape& kernel) {
  const std::string padding = in.node.attribute_or<std::string>("auto_pad", "NOTSET");
  if (padding != "NOTSET" && padding != "VALID") throw NotKnown();
  const size_t count = kernel.size();
  in.require(in.shape(0).size() == count + 2, "a kernel of another rank");
  const auto strides = in.integers("strides", count, 1);
  const auto dilations = in.integers("dilations", count, 1);
  const auto pads = in.integers("pads", 2 * count, 0);
  std::vector<Window> all;
  for (size_t i = 0; i < count; ++i) {
    const Size extent =
        in.sizes.add(in.sizes.multiply(in.sizes.subtract(kernel[i], 1), dilations[i]), 1);
    all.push_back({extent, strides[i], pads[i], pads[count + i]});
  }
  return all;
}

Shapes slide(const RuleInput& in, const Shape& kernel, Size channels) {
  Shape shape = in.shape(0);
  size_t axis = 2;
  for (const Window& window : windows(in, kernel)) {
    Size& size = shape[axis++];
    const Size room =
        in.sizes.subtract(in.sizes.add(size, window.pad_before + window.pad_after), window.extent);
    if (in.integer("ceil_mode", 0) == 0) {
      size = in.sizes.add(in.sizes.floor_divide(room, window.stride), 1);
    } else {
      // No window may start in the padding at the end.
      size =
          in.sizes.min(in.sizes.add(in.sizes.ceil_divide(room, window.stride), 1),
                       in.sizes.ceil_divide(in.sizes.add(size, window.pad_before), window.stride));
    }
  }
  shape[1] = channels;
  return {shape};
}

Shape weight_of(const RuleInput& in) {
  Shape weight = in.shape(1);
  in.require(weight.size() > 2, "a weight with no spatial axis");
  return weight;
}

Shapes conv(const RuleInput& in) {
  const Shape weight = weight_of(in);
  return slide(in, {weight.begin() + 2, weight.end()}, weight[0]);
}

Shapes pool(const RuleInput& in) {
  const auto kernel = in.node.attribute_or<std::vector<int64_t>>("kernel_shape", {});
  in.require(in.shape(0).size() > 2, "a tensor with no spatial axis");
  return slide(in, {kernel.begin(), kernel.end()}, in.shape(0)[1]);
}

Shapes conv_transpose(const RuleInput& in) {
  if (in.node.attribute<std::vector<int64_t>>("output_shape") != nullptr) throw NotKnown();
  const Shape weight = weight_of(in);
  const auto extra = in.integers("output_padding", weight.size() - 2, 0);
  Shape shape = in.shape(0);
  size_t axis = 2;
  for (const Window& window : windows(in, {weight.begin() + 2, weight.end()})) {
    const Size last_start = in.sizes.multiply(in.sizes.subtract(shape[axis], 1), window.stride);
    shape[axis] = in.sizes.add(in.sizes.add(last_start, window.extent),
                               extra[axis - 2] - window.pad_before - window.pad_after);
    ++axis;
  }
  shape[1] = in.sizes.multiply(weight[1], in.integer("group", 1));
  return {shape};
}

Size scaled(Sizes& sizes, Size size, double scale) {
  if (scale == std::floor(scale)) return sizes.multiply(size, static_cast<int64_t>(scale));
  if (!size.is_static()) return sizes.unknown();
  return static_cast<int64_t>(static_cast<float>(size.value()) * static_cast<float>(scale));
}

Shapes resize(const RuleInput& in) {
  if (in.node.attribute_or<std::string>("keep_aspect_ratio_policy", "stretch") != "stretch")
    throw NotKnown();
  Shape shape = in.shape(0);
  std::vector<size_t> axes = mapped(in.node.attribute_or<std::vector<int64_t>>("axes", {}),
                                    [&](int64_t axis) { return in.wrap(axis, shape.size()); });
  if (axes.empty()) axes = in.axes(in.node.inputs.size(), shape.size());
  const TensorData* scales = in.has(2) ? in.builder.constant(in.node.inputs[2]) : nullptr;
  if (!in.has(3) && scales == nullptr) throw NotKnown();
  const Shape targets = in.has(3) ? in.contents(3, non_negative) : Shape{};
  const std::vector<double> factors = in.has(3) ? std::vector<double>{} : scales->to_doubles();
  in.require(targets.size() + factors.size() == axes.size(), "sizes or scales of the wrong length");
  for (size_t i = 0; i < axes.size(); ++i) {
    shape[axes[i]] = in.has(3) ? targets[i] : scaled(in.sizes, shape[axes[i]], factors[i]);
  }
  return {shape};
}

Shapes col_to_image(const RuleInput& in) {
  const Shape columns = in.shape(0);
  in.require(columns.size() == 3, "a rank other than 3");
  Shape shape = in.contents(1, non_negative);
  const Size block = in.sizes.product(in.contents(2, {1}));
  shape.insert(shape.begin(), {columns[0], in.sizes.floor_divide(columns[1], block)});
  return {shape};
}

}  // namespace

void add_window_rules(ShapeRules& rules) {
  rules.insert({{"AveragePool", pool},
                {"Col2Im", col_to_image},
                {"Conv", conv},
                {"ConvTranspose", conv_transpose},
                {"LpPool", pool},
                {"MaxPool", pool},
                {"Resize", resize}});
}

}  // namespace opweave::core
