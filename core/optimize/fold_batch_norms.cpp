// Merges a batch norm into the weights of the convolution or linear layer before it.
#include <algorithm>
#include <cmath>

#include "core/optimize/passes.hpp"
#include "core/optimize/uses.hpp"
#include "core/tensor/lazy.hpp"
#include "core/tensor/transform.hpp"

namespace opweave::core {
namespace {

using Doubles = std::vector<double>;
constexpr double largest_half = 65504;

/// What a batch norm does to each channel: `x * scale + shift`.
struct Affine {
  Doubles scale;
  Doubles shift;
};

/// Where a layer keeps what the batch norm is merged into.
struct Layer {
  /// Its second input is the weight.
  Node* product;
  /// Has the bias as an input, or room for it. Its output goes into the batch norm.
  Node* sum;
  size_t bias_slot;
};

/// The weight of a ConvTranspose is [group × input, output, ...].
std::optional<TensorData> scale_transposed(const TensorData& weight, int64_t groups,
                                           const Doubles& scale) {
  const int64_t inputs = weight.shape[0];
  const int64_t outputs = weight.shape[1];
  if (groups * outputs != std::ssize(scale) || weight.element_count() == 0 ||
      inputs % groups != 0) {
    return std::nullopt;
  }
  if (groups == 1) return scale_lazily(weight, 1, scale);
  Doubles factors;
  for (int64_t input = 0; input < inputs; ++input) {
    const auto first = scale.begin() + (input / (inputs / groups) * outputs);
    factors.insert(factors.end(), first, first + outputs);
  }
  auto view = reshaped(weight, {inputs * outputs, weight.element_count() / (inputs * outputs)});
  if (view) view = scale_lazily(*view, 0, std::move(factors));
  return view ? reshaped(*view, weight.shape) : std::nullopt;
}

std::optional<TensorData> scale_weight(const Node& node, const TensorData& weight,
                                       const Doubles& scale) {
  if (weight.shape.size() < 2) return std::nullopt;
  if (is_half(weight.dtype)) {
    const auto wide = scale_weight(node, cast_lazily(weight, DType::float32), scale);
    if (!wide || find_magnitude(*wide).largest > largest_half) return std::nullopt;
    return cast_lazily(*wide, weight.dtype);
  }
  if (node.is("ConvTranspose")) {
    return scale_transposed(weight, node.attribute_or<int64_t>("group", 1), scale);
  }
  const size_t axis = node.is("Conv") || node.attribute_or<int64_t>("transB", 0) != 0 ? 0 : 1;
  if (weight.shape[axis] != std::ssize(scale)) return std::nullopt;
  return scale_lazily(weight, axis, scale);
}

class BatchNormFolder {
 public:
  BatchNormFolder(Model& model, bool folds_halves)
      : model_(model), uses_(model), folds_halves_(folds_halves) {}

  void run(Graph& graph) {
    producers_.clear();
    for (Node& node : graph.nodes) {
      if (node.is("BatchNormalization") && fold(node)) node.outputs.clear();
      if (node.outputs.size() == 1) producers_[node.outputs[0]] = &node;
    }
    std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
  }

 private:
  Node* sole_producer(TensorId id) const {
    const auto found = producers_.find(id);
    return found != producers_.end() && uses_.is_used_once(id) ? found->second : nullptr;
  }

  std::optional<Layer> layer_before(TensorId id) const {
    Node* last = sole_producer(id);
    if (last == nullptr) return std::nullopt;
    if (last->is("Conv") || last->is("ConvTranspose") || last->is("Gemm")) {
      return Layer{last, last, 2};
    }
    // Only at rank 2 are a batch norm's channels the columns of a matrix product.
    const auto is_matrix = [&](TensorId tensor) {
      const std::optional<Shape>& shape = model_[tensor].type.shape;
      return shape && shape->size() == 2;
    };
    if (!last->is("Add") || !is_matrix(id)) return std::nullopt;
    for (const size_t slot : {0U, 1U}) {
      Node* product = sole_producer(last->inputs[slot]);
      if (product != nullptr && product->is("MatMul") &&
          std::ranges::all_of(product->inputs, is_matrix)) {
        return Layer{product, last, 1 - slot};
      }
    }
    return std::nullopt;
  }

  std::optional<Affine> affine_of(const Node& norm) const {
    if (norm.outputs.size() != 1 || norm.attribute_or<int64_t>("training_mode", 0) != 0) return {};
    std::vector<Doubles> operands;
    for (const TensorId id : std::span(norm.inputs).subspan(1)) {
      const TensorData* data = uses_.constant(id);
      if (data == nullptr || data->shape.size() != 1) return std::nullopt;
      operands.push_back(data->to_doubles());
      if (operands.back().size() != operands[0].size()) return std::nullopt;
    }
    const double epsilon = norm.attribute_or("epsilon", 1e-5F);
    const Doubles& mean = operands.at(2);
    const Doubles& variance = operands.at(3);
    Affine affine{operands[0], operands[1]};
    for (size_t i = 0; i < mean.size(); ++i) {
      affine.scale[i] /= std::sqrt(variance[i] + epsilon);
      affine.shift[i] -= mean[i] * affine.scale[i];
      // Infinities would meet zeros that they did not meet before.
      if (!std::isfinite(static_cast<float>(affine.scale[i]))) return std::nullopt;
    }
    return affine;
  }

  static TensorId bias_id(const Layer& layer) {
    const std::vector<TensorId>& inputs = layer.sum->inputs;
    return layer.bias_slot < inputs.size() ? inputs[layer.bias_slot] : no_tensor;
  }

  /// What the layer adds to each channel, if that is constant.
  std::optional<Doubles> bias_of(const Layer& layer, size_t channels) const {
    if (bias_id(layer) == no_tensor) return Doubles(channels);
    const TensorData* data = uses_.constant(bias_id(layer));
    if (data == nullptr) return std::nullopt;
    if (data->element_count() == 1) return Doubles(channels, data->to_doubles()[0]);
    const auto count = static_cast<int64_t>(channels);
    if (data->element_count() != count || data->shape.back() != count) return std::nullopt;
    return data->to_doubles();
  }

  /// A tensor that the new bias can take the place and the name of.
  TensorId home_for_bias(const Layer& layer, const Node& norm) const {
    for (const TensorId id : {bias_id(layer), norm.inputs[2]}) {
      if (id != no_tensor && uses_.is_used_once(id)) return id;
    }
    return norm.inputs[0];
  }

  bool fold(const Node& norm) {
    const std::optional<Layer> layer = layer_before(norm.inputs[0]);
    if (!layer) return false;
    const TensorId weight_id = layer->product->inputs[1];
    const TensorData* weight = uses_.constant(weight_id);
    if (weight == nullptr || !uses_.is_used_once(weight_id)) return false;
    if (is_half(weight->dtype) && !folds_halves_) return false;
    if (layer->sum->attribute_or("beta", 1.0F) != 1) return false;
    const std::optional<Affine> affine = affine_of(norm);
    if (!affine) return false;
    std::optional<Doubles> bias = bias_of(*layer, affine->scale.size());
    std::optional<TensorData> scaled = scale_weight(*layer->product, *weight, affine->scale);
    if (!bias || !scaled) return false;

    for (size_t i = 0; i < bias->size(); ++i) {
      (*bias)[i] = ((*bias)[i] * affine->scale[i]) + affine->shift[i];
    }
    const TensorId home = home_for_bias(*layer, norm);
    model_[home].type = {scaled->dtype, Shape{std::ssize(*bias)}};
    model_[home].data = TensorData::from_doubles(scaled->dtype, {std::ssize(*bias)}, *bias);
    model_[weight_id].data = std::make_shared<const TensorData>(std::move(*scaled));

    Node& sum = *layer->sum;
    sum.inputs.resize(std::max(sum.inputs.size(), layer->bias_slot + 1));
    sum.inputs[layer->bias_slot] = home;
    sum.outputs = norm.outputs;
    producers_[sum.outputs[0]] = &sum;
    return true;
  }

  Model& model_;
  Uses uses_;
  bool folds_halves_;
  /// Within the graph at hand.
  std::map<TensorId, Node*> producers_;
};

}  // namespace

void fold_batch_norms(Model& model, bool folds_halves) {
  BatchNormFolder folder(model, folds_halves);
  for_each_graph(model.graph, [&](Graph& graph) { folder.run(graph); });
}

}  // namespace opweave::core
