// Computes a node on large constants as its result is read, a slice of one axis at a time.
#include <algorithm>
#include <numeric>

#include "core/diagnostics/error.hpp"
#include "core/evaluate/evaluate.hpp"
#include "core/tensor/elements.hpp"
#include "core/tensor/lazy.hpp"
#include "core/tensor/transform.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

using Ints = std::vector<int64_t>;
using Inputs = std::vector<std::optional<TensorData>>;

/// What may be computed at once, and what may be made of less.
constexpr int64_t most_loaded = 1 << 20;
constexpr int64_t most_grown = 1 << 16;

bool is_elementwise(const Node& node) {
  static const std::vector<std::string_view> ops = split(
      "Abs Add And BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Ceil Clip Cos Div Equal Erf Exp "
      "Floor Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Log Max Min Mod Mul Neg Not Or "
      "Pow Reciprocal Relu Round Sigmoid Sign Sin Sqrt Sub Sum Tanh Where Xor",
      ' ');
  return std::ranges::count(ops, node.op) > 0;
}

int64_t count_of(const Ints& shape) { return TensorData{.shape = shape}.element_count(); }

std::shared_ptr<const TensorData> evaluate_on(const Node& node, const Inputs& inputs, DType dtype,
                                              const Ints& shape) {
  const auto pointers = mapped(inputs, [](const auto& each) { return each ? &*each : nullptr; });
  return evaluate(node, pointers, dtype, shape);
}

std::optional<TensorData> at_once(const Node& node, const Inputs& inputs, DType dtype,
                                  const Ints& shape) {
  const auto is_large = [](const auto& each) {
    return each && each->element_count() > most_loaded;
  };
  if (count_of(shape) > most_grown || std::ranges::any_of(inputs, is_large)) return std::nullopt;
  const auto result = evaluate_on(node, inputs, dtype, shape);
  return result ? std::optional(*result) : std::nullopt;
}

/// The first `cut_count` inputs have the result's rank, and are cut with it unless they broadcast.
struct Slicing {
  Node node;
  Inputs inputs;
  size_t cut_count;
  DType dtype;
  Ints shape;
  size_t axis = 0;

  bool is_cut(size_t input) const {
    return input < cut_count && inputs[input] && inputs[input]->shape[axis] == shape[axis];
  }

  /// `cut` gives a cut input's slice.
  template <class Cut>
  std::shared_ptr<const TensorData> compute(int64_t count, const Cut& cut) const {
    Inputs parts = inputs;
    for (size_t i = 0; i < parts.size(); ++i) {
      if (is_cut(i)) parts[i] = cut(*inputs[i]);
    }
    Ints part = shape;
    part[axis] = count;
    return evaluate_on(node, parts, dtype, part);
  }

  void operator()(int64_t count, const void* const* sources, void* const* results) const {
    const auto result = compute(count, [&](const TensorData& whole) {
      TensorData rows{whole.dtype, with_axis_moved(whole, axis, 0).shape};
      rows.shape[0] = count;
      rows.strides = contiguous_strides(rows.shape);
      rows.blob = borrow_bytes({static_cast<const std::byte*>(*sources++), rows.byte_count()}, {});
      return with_axis_moved(rows, 0, axis);
    });
    if (!result) throw Error("the result of " + node.op + " on a weight is not defined");
    with_axis_moved(*result, axis, 0).copy_to(static_cast<std::byte*>(results[0]));
  }
};

/// `is_mixed` marks the axes along which the node's result cannot be cut.
std::optional<TensorData> in_pieces(Slicing slicing, const std::vector<bool>& is_mixed) {
  TensorData largest = *std::ranges::max(
      std::span(slicing.inputs).first(slicing.cut_count), {},
      [](const std::optional<TensorData>& each) { return each ? each->element_count() : 0; });
  for (size_t axis = 0; axis < is_mixed.size(); ++axis) {
    if (is_mixed[axis]) largest.shape[axis] = 1;
  }
  if (largest.element_count() <= 1)
    return at_once(slicing.node, slicing.inputs, slicing.dtype, slicing.shape);
  const size_t axis = slicing.axis = outermost_axis(largest);
  // One slice shows whether the op can be computed in these dtypes.
  if (!slicing.compute(1, [&](const TensorData& whole) { return sliced(whole, axis, 0, 1); }))
    return std::nullopt;
  std::vector<TensorData> sources;
  for (size_t i = 0; i < slicing.inputs.size(); ++i) {
    if (slicing.is_cut(i)) sources.push_back(with_axis_moved(*slicing.inputs[i], axis, 0));
  }
  const TensorData rows = with_axis_moved({slicing.dtype, slicing.shape, slicing.shape}, axis, 0);
  return with_axis_moved(transform_lazily(std::move(sources), {rows}, std::move(slicing))[0], 0,
                         axis);
}

std::optional<TensorData> elementwise(const Node& node, Inputs inputs, DType dtype,
                                      const Ints& shape) {
  int64_t largest = most_grown;
  for (std::optional<TensorData>& input : inputs) {
    if (!input) continue;
    largest = std::max(largest, input->element_count());
    input->strides.insert(input->strides.begin(), shape.size() - input->shape.size(), 0);
    input->shape.insert(input->shape.begin(), shape.size() - input->shape.size(), 1);
  }
  if (count_of(shape) > largest) return std::nullopt;
  return in_pieces({node, inputs, inputs.size(), dtype, shape}, {});
}

std::optional<TensorData> reduce(const Node& node, Inputs inputs, DType dtype, const Ints& shape) {
  const TensorData data = *inputs[0];
  inputs.resize(2);
  const Ints axes = inputs[1] ? inputs[1]->to_ints() : Ints{};
  if (axes.empty() && node.attribute_or<int64_t>("noop_with_empty_axes", 0) != 0) return {};
  std::vector<bool> is_reduced(data.shape.size(), axes.empty());
  for (const int64_t axis : axes) is_reduced[axis < 0 ? axis + data.shape.size() : axis] = true;

  // To reduce all of it, each slice is reduced, and then the slices' results.
  const bool takes_two_steps = count_of(shape) == 1 && data.element_count() > most_loaded;
  if (takes_two_steps) is_reduced[outermost_axis(data)] = false;
  Ints kept = data.shape;
  Ints reduced;
  for (size_t axis = 0; axis < kept.size(); ++axis) {
    if (!is_reduced[axis]) continue;
    kept[axis] = 1;
    reduced.push_back(static_cast<int64_t>(axis));
  }
  if (reduced.empty()) return std::nullopt;
  const Inputs first = {data, *TensorData::from_ints(DType::int64, {std::ssize(reduced)}, reduced)};
  const std::optional<TensorData> result = in_pieces({node, first, 1, dtype, kept}, is_reduced);
  if (!result) return std::nullopt;
  return takes_two_steps ? at_once(node, {result, inputs[1]}, dtype, shape)
                         : reshaped(*result, shape);
}

/// Concat and Pad, which leave alone every axis that keeps its size and is not shifted.
std::optional<TensorData> lengthen(const Node& node, const Inputs& inputs, DType dtype,
                                   const Ints& shape) {
  const auto is_negative = [](int64_t width) { return width < 0; };
  if (node.is("Pad") && std::ranges::any_of(inputs[1]->to_ints(), is_negative)) return {};
  const size_t count = node.is("Pad") ? 1 : inputs.size();
  std::vector<bool> is_mixed(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (const auto& input : std::span(inputs).first(count))
      is_mixed[axis] = is_mixed[axis] || input->shape[axis] != shape[axis];
  }
  return in_pieces({node, inputs, count, dtype, shape}, is_mixed);
}

}  // namespace

std::optional<TensorData> evaluate_lazily(const Node& node,
                                          std::span<const TensorData* const> given, DType dtype,
                                          const Ints& shape) {
  if (!node.domain.empty() || given.empty() || given[0] == nullptr || count_of(shape) == 0)
    return std::nullopt;
  const TensorData& data = *given[0];
  if (node.is("Cast")) {
    // ONNX rounds and saturates into the smallest floats in its own ways.
    const bool is_tiny = is_floating(dtype) && bit_width(dtype) <= 8;
    if (is_tiny || !is_convertible(data.dtype) || !is_convertible(dtype)) return std::nullopt;
    return cast_lazily(data, dtype);
  }
  if (node.is("Expand") && count_of(shape) > std::max(most_grown, data.element_count())) return {};
  if (auto view = evaluate_as_view(node, given, shape)) return view;
  if (is_reshaping(node) && !data.shape.empty()) return reshaped(contiguous_lazily(data), shape);
  const Inputs inputs = mapped(given, [](const TensorData* each) {
    return each != nullptr ? std::optional(*each) : std::nullopt;
  });
  if (is_elementwise(node)) return elementwise(node, inputs, dtype, shape);
  if (node.op.starts_with("Reduce")) return reduce(node, inputs, dtype, shape);
  if (node.is("Concat") || node.is("Pad")) return lengthen(node, inputs, dtype, shape);
  return at_once(node, inputs, dtype, shape);
}

}  // namespace opweave::core
