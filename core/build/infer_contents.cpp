// Follows sizes through the nodes that compute with them, as traced programs do.
#include <algorithm>

#include "core/build/infer.hpp"

namespace opweave::core {
namespace {

std::optional<Size> combine(const Node& node, Size a, Size b, Sizes& sizes) {
  if (node.op == "Add") return sizes.add(a, b);
  if (node.op == "Sub") return sizes.subtract(a, b);
  if (node.op == "Mul") return sizes.multiply(a, b);
  if (node.op == "Min") return sizes.min(a, b);
  if (node.op == "Max") return sizes.max(a, b);
  if (sizes.range(b).lowest < 1) return std::nullopt;
  if (node.op == "Mod" && node.attribute_or<int64_t>("fmod", 0) == 0) return sizes.modulo(a, b);
  // These truncate, which is rounding down only for what is not negative.
  if (sizes.range(a).lowest < 0) return std::nullopt;
  if (node.op == "Mod") return sizes.modulo(a, b);
  if (node.op == "Div") return sizes.floor_divide(a, b);
  return std::nullopt;
}

std::optional<Shape> shape_of(const Node& node, const Type& type) {
  if (!type.shape || type.is_sequence) return std::nullopt;
  const int64_t rank = std::ssize(*type.shape);
  const auto bound = [&](const char* name, int64_t otherwise) {
    const int64_t value = node.attribute_or(name, otherwise);
    return type.shape->begin() + std::clamp<int64_t>(value < 0 ? value + rank : value, 0, rank);
  };
  return Shape(bound("start", 0), std::max(bound("start", 0), bound("end", rank)));
}

std::optional<Shape> pick(const Shape& from, const Shape& positions) {
  Shape picked;
  for (const Size position : positions) {
    const int64_t count = std::ssize(from);
    if (!position.is_static() || position.value() < -count || position.value() >= count)
      return std::nullopt;
    picked.push_back(from[(position.value() + count) % count]);
  }
  return picked;
}

}  // namespace

std::optional<Shape> infer_contents(const Node& node, const Type& output, Builder& builder) {
  const auto outline = output.static_shape();
  if (output.dtype != DType::int64 || output.is_sequence || !outline || outline->size() > 1 ||
      node.inputs.empty()) {
    return std::nullopt;
  }
  Sizes& sizes = builder.sizes();
  if (node.op == "Shape") return shape_of(node, builder.type(node.inputs[0]));
  if (const auto& shape = builder.type(node.inputs[0]).shape; node.op == "Size" && shape) {
    return Shape{sizes.product(*shape)};
  }

  std::vector<Shape> inputs;
  for (const TensorId id : node.inputs) {
    if (id == no_tensor || (!builder.is_pending(id) && builder.model()[id].is_weight))
      return std::nullopt;
    auto contents = builder.contents(id);
    if (!contents) return std::nullopt;
    inputs.push_back(std::move(*contents));
  }
  const size_t count = outline->empty() ? 1 : static_cast<size_t>(outline->front());
  const std::string& op = node.op;
  if (op == "Cast" || op == "Identity" || op == "Reshape" || op == "Squeeze" || op == "Unsqueeze") {
    return inputs[0];
  }
  if (op == "Gather") return pick(inputs[0], inputs[1]);
  if (op == "Neg") return mapped(inputs[0], [&](Size size) { return sizes.multiply(size, -1); });
  Shape result;
  if (op == "Concat") {
    for (const Shape& input : inputs) result.insert(result.end(), input.begin(), input.end());
    return result;
  }
  // Tensors wrap round where sizes would overflow, so constants are left to folding.
  const bool is_symbolic =
      std::ranges::any_of(node.inputs, [&](TensorId id) { return builder.is_pending(id); });
  if (inputs.size() != 2 || !is_symbolic || inputs[0].empty() || inputs[1].empty())
    return std::nullopt;
  for (size_t i = 0; i < count; ++i) {
    const auto size =
        combine(node, inputs[0][i % inputs[0].size()], inputs[1][i % inputs[1].size()], sizes);
    if (!size) return std::nullopt;
    result.push_back(*size);
  }
  return result;
}

}  // namespace opweave::core
