// Narrows int64 to int32 for targets that ask for it.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/finish/finish.hpp"
#include "core/optimize/passes.hpp"

namespace opweave::core {
namespace {

/// Every int64 tensor becomes int32. Where an op takes or gives only int64, a Cast stands between.
class Narrowing {
 public:
  Narrowing(Model& model, const Target& target, Report& report)
      : model_(model), target_(target), report_(report) {}

  void narrow(Graph& graph, size_t fixed_inputs = 0) {
    std::vector<Node> nodes;
    // A loop counts its turns in int64.
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      if (!is_wide(graph.inputs[i])) continue;
      if (i < fixed_inputs) {
        graph.inputs[i] = widen_result(graph.inputs[i], 0, nodes);
      } else {
        narrow_in_place(graph.inputs[i], nullptr);
      }
    }
    for (Node& node : graph.nodes) narrow(node, nodes);
    graph.nodes = std::move(nodes);
  }

 private:
  bool is_wide(TensorId id) const {
    return id != no_tensor && model_[id].type.dtype == DType::int64;
  }

  TensorId twin(TensorId id, DType dtype) {
    Type type = model_[id].type;
    type.dtype = dtype;
    return model_.add({.type = std::move(type)});
  }

  static Node cast(TensorId from, TensorId to, DType dtype, uint32_t step) {
    return {.op = "Cast",
            .inputs = {from},
            .outputs = {to},
            .attributes = {{"to", static_cast<int64_t>(dtype)}},
            .step = step};
  }

  std::shared_ptr<const TensorData> narrowed(const TensorData& data, const Node* node,
                                             bool saturates) {
    std::vector<int64_t> values = data.to_ints();
    for (int64_t& value : values) {
      if (saturates) value = std::clamp<int64_t>(value, INT32_MIN, INT32_MAX);
      if (std::in_range<int32_t>(value)) continue;
      report_.fail(node != nullptr ? node->step : no_step,
                   {.code = "target",
                    .message = fmt::format(
                        "target '{}' narrows int64 to int32, and the constant {} does not fit",
                        target_.name, value),
                    .help = "keep the model's integers within int32"});
      break;
    }
    return TensorData::from_ints(DType::int32, data.shape, values);
  }

  void narrow_in_place(TensorId id, const Node* node) {
    if (model_[id].data) model_[id].data = narrowed(*model_[id].data, node, false);
    model_[id].type.dtype = DType::int32;
    was_narrowed_.insert(id);
  }

  // Gives the int64 tensor that is cast into `id`.
  TensorId widen_result(TensorId id, uint32_t step, std::vector<Node>& nodes) {
    const TensorId wide = twin(id, DType::int64);
    narrow_in_place(id, nullptr);
    nodes.push_back(cast(wide, id, DType::int32, step));
    wide_forms_[id] = wide;
    return wide;
  }

  TensorId as_int32(TensorId id, const Node& node, size_t position) {
    if (!is_wide(id)) return id;
    // The bounds of a slice say "to the end" by being huge.
    const bool saturates = node.is("Slice") && position > 0;
    const auto [entry, is_new] = narrow_constants_.emplace(std::pair(id, saturates), no_tensor);
    if (is_new) {
      entry->second = twin(id, DType::int32);
      model_[entry->second] = {model_[entry->second].type, model_[id].name,
                               narrowed(*model_[id].data, &node, saturates), model_[id].is_weight};
    }
    return entry->second;
  }

  TensorId as_int64(TensorId id, uint32_t step, std::vector<Node>& nodes) {
    if (!was_narrowed_.contains(id)) return id;
    if (wide_forms_.contains(id)) return wide_forms_.at(id);
    const TensorId wide = twin(id, DType::int64);
    nodes.push_back(cast(id, wide, DType::int64, step));
    return wide;
  }

  void narrow(Node& node, std::vector<Node>& nodes) {
    const OnnxSchema* schema =
        node.domain.empty() ? find_onnx_schema(node.op, model_.opset) : nullptr;
    const auto takes_int32 = [&](const OnnxSchema::Formal* formal, TensorId id) {
      return formal != nullptr && formal->accepts(DType::int32, model_[id].type.is_sequence);
    };
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      TensorId& id = node.inputs[i];
      if (id == no_tensor) continue;
      id = schema != nullptr && takes_int32(schema->input(i), id) ? as_int32(id, node, i)
                                                                  : as_int64(id, node.step, nodes);
    }
    for_each_subgraph(node, [&](Graph& inner) { narrow(inner, node.is("Loop") ? 1 : 0); });
    for (Attribute& attribute : node.attributes) {
      const bool names_dtype =
          schema != nullptr && (attribute.name == "to" || attribute.name == "dtype");
      if (names_dtype && attribute.value == Attribute::Value(static_cast<int64_t>(DType::int64)))
        attribute.value = static_cast<int64_t>(DType::int32);
      auto* data = std::get_if<std::shared_ptr<const TensorData>>(&attribute.value);
      if (schema != nullptr && data != nullptr && (*data)->dtype == DType::int64)
        *data = narrowed(**data, &node, false);
    }
    std::vector<Node> casts;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      TensorId& id = node.outputs[i];
      if (!is_wide(id)) continue;
      if (schema != nullptr && takes_int32(schema->output(i), id)) {
        narrow_in_place(id, &node);
      } else {
        id = widen_result(id, node.step, casts);
      }
    }
    nodes.push_back(std::move(node));
    std::ranges::move(casts, std::back_inserter(nodes));
  }

  Model& model_;
  const Target& target_;
  Report& report_;
  std::set<TensorId> was_narrowed_;
  std::unordered_map<TensorId, TensorId> wide_forms_;
  std::map<std::pair<TensorId, bool>, TensorId> narrow_constants_;
};

}  // namespace

void narrow_int64(Model& model, const Target& target, Report& report) {
  Narrowing(model, target, report).narrow(model.graph);
  remove_dead_nodes(model);
}

}  // namespace opweave::core
