// Replaces nodes that depend on weights alone with initializers, where that makes no larger file.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/evaluate/evaluate.hpp"
#include "core/optimize/passes.hpp"
#include "core/optimize/uses.hpp"
#include "core/tensor/elements.hpp"
#include "core/tensor/lazy.hpp"

namespace opweave::core {
namespace {

/// The most that a node may read or make, if it is to be computed in memory.
constexpr uint64_t small_bytes = 1 << 20;
/// What all results may take together, as they stay in memory.
constexpr uint64_t budget_bytes = 64 << 20;
/// About what a node and the value_info of its output take in the file.
constexpr uint64_t node_bytes = 128;

using Views = std::vector<TensorData>;

/// Whether a Cast gives the same under every runtime, and leaves quantised weights as they are.
bool can_cast_lazily(DType from, DType to) {
  const auto is_plain = [](DType dtype) { return is_convertible(dtype) && bit_width(dtype) > 8; };
  return is_plain(from) && is_plain(to) && (is_floating(to) || !is_floating(from));
}

class WeightFolder {
 public:
  explicit WeightFolder(Model& model) : model_(model), uses_(model) {}

  void run() {
    for_each_graph(model_.graph, [&](const Graph& graph) {
      for (const Node& node : graph.nodes) {
        if (!is_foldable(node)) continue;
        if (tried_.insert(node.inputs[0]).second) fold_views_of(node.inputs[0]);
        if (is_foldable(node)) compute(node);
      }
    });
    for_each_graph(model_.graph, [&](Graph& graph) {
      std::erase_if(graph.nodes, [&](const Node& node) { return is_folded(node); });
    });
  }

 private:
  bool is_folded(const Node& node) const {
    return !node.outputs.empty() && node.outputs[0] != no_tensor && model_[node.outputs[0]].data;
  }

  bool is_foldable(const Node& node) const {
    const auto is_known = [&](TensorId id) { return id == no_tensor || uses_.constant(id); };
    const auto can_be_constant = [&](TensorId id) {
      return id != no_tensor && !uses_.is_on_boundary(id) && !model_[id].data &&
             !model_[id].type.is_sequence && model_[id].type.static_shape();
    };
    return node.domain.empty() && !node.inputs.empty() && node.inputs[0] != no_tensor &&
           !node.outputs.empty() && std::ranges::all_of(node.inputs, is_known) &&
           std::ranges::all_of(node.outputs, can_be_constant);
  }

  std::vector<const TensorData*> inputs_of(const Node& node) const {
    return mapped(node.inputs, [&](TensorId id) { return uses_.constant(id); });
  }

  std::vector<int64_t> shape_of(TensorId id) const {
    return model_[id].type.static_shape().value_or(std::vector<int64_t>());
  }

  Views split(const Node& node, const TensorData& data) const {
    int64_t signed_axis = node.attribute_or<int64_t>("axis", 0);
    if (signed_axis < 0) signed_axis += std::ssize(data.shape);
    const auto axis = static_cast<size_t>(signed_axis);
    Views parts;
    int64_t start = 0;
    for (const TensorId output : node.outputs) {
      const int64_t count = shape_of(output).at(axis);
      parts.push_back(sliced(data, axis, start, count));
      start += count;
    }
    return start == data.shape[axis] ? parts : Views();
  }

  /// The node's outputs as views of its first input, which stays unread; or none.
  Views views_from(const Node& node) const {
    const TensorData& data = *model_[node.inputs[0]].data;
    const DType dtype = model_[node.outputs[0]].type.dtype;
    if (node.is("Split")) return split(node, data);
    if (node.is("Cast") && can_cast_lazily(data.dtype, dtype)) return {cast_lazily(data, dtype)};
    const auto view = evaluate_as_view(node, inputs_of(node), shape_of(node.outputs[0]));
    return view ? Views{*view} : Views();
  }

  /// Folds all users of a constant or none, as it must not be stored beside a copy of itself.
  void fold_views_of(TensorId source) {
    if (uses_.is_on_boundary(source)) return;
    std::vector<std::pair<TensorId, TensorData>> results;
    uint64_t bytes = 0;
    for (const Node* user : uses_.users(source)) {
      if (is_folded(*user)) continue;
      if (user->inputs[0] != source || !is_foldable(*user)) return;
      Views views = views_from(*user);
      if (views.empty()) return;
      for (size_t i = 0; i < views.size(); ++i) {
        bytes += views[i].byte_count();
        results.emplace_back(user->outputs[i], std::move(views[i]));
      }
    }
    if (bytes > model_[source].data->byte_count()) return;
    const Tensor& whole = model_[source];
    for (size_t i = 0; i < results.size(); ++i) {
      Tensor& part = model_[results[i].first];
      part.data = std::make_shared<const TensorData>(std::move(results[i].second));
      part.is_weight = whole.is_weight;
      if (!whole.is_weight) continue;
      part.name = results.size() == 1 ? whole.name : whole.name + "." + std::to_string(i);
    }
  }

  void compute(const Node& node) {
    if (node.outputs.size() != 1) return;
    // A constant with several users is shared out among them.
    uint64_t freed = node_bytes;
    for (const TensorId id : node.inputs) {
      if (id == no_tensor) continue;
      const TensorData& data = *model_[id].data;
      const bool is_quantised = is_integer(data.dtype) && bit_width(data.dtype) <= 8;
      if (data.byte_count() > small_bytes) return;
      if (node.is("Cast") && model_[id].is_weight && is_quantised) return;
      if (!uses_.is_on_boundary(id) && has_only_foldable_users(id, node)) {
        freed += data.byte_count() / uses_.users(id).size();
      }
    }
    Tensor& output = model_[node.outputs[0]];
    const TensorData wanted{output.type.dtype, shape_of(node.outputs[0])};
    if (wanted.dtype == DType::string ||
        wanted.byte_count() > std::min({freed, small_bytes, budget_}))
      return;
    output.data = evaluate(node, inputs_of(node), wanted.dtype, wanted.shape);
    if (!output.data) return;
    budget_ -= wanted.byte_count();
    const auto weight = std::ranges::find_if(
        node.inputs, [&](TensorId id) { return id != no_tensor && model_[id].is_weight; });
    if (weight == node.inputs.end() || !is_floating(wanted.dtype)) return;
    const std::string& name = model_[*weight].name;
    output.name = name.ends_with(".folded") ? name : name + ".folded";
    output.is_weight = true;
  }

  bool has_only_foldable_users(TensorId id, const Node& foldable) {
    const auto [found, is_new] = all_foldable_.try_emplace(id);
    if (is_new) {
      found->second = std::ranges::all_of(uses_.users(id), [&](const Node* user) {
        return user == &foldable || is_folded(*user) || is_foldable(*user);
      });
    }
    return found->second;
  }

  Model& model_;
  Uses uses_;
  uint64_t budget_ = budget_bytes;
  std::unordered_set<TensorId> tried_;
  std::unordered_map<TensorId, bool> all_foldable_;
};

}  // namespace

void fold_weights(Model& model) { WeightFolder(model).run(); }

}  // namespace opweave::core
