// Names and versions.
#include <algorithm>
#include <unordered_map>

#include "core/finish/finish.hpp"

namespace opweave::core {
namespace {

/// For each name that is taken, how often it was wanted again.
using Names = std::unordered_map<std::string, size_t>;

std::string claim(Names& taken, const std::string& wanted) {
  std::string name = wanted;
  while (!taken.emplace(name, 0).second) name = wanted + "." + std::to_string(++taken[wanted]);
  return name;
}

int ir_version_of(DType dtype) {
  if (dtype >= DType::uint2) return 13;
  if (dtype >= DType::float8_e8m0fnu) return 12;
  if (dtype >= DType::float4_e2m1) return 11;
  if (dtype >= DType::uint4) return 10;
  return dtype >= DType::float8_e4m3fn ? 9 : 4;
}

}  // namespace

void assign_names(Model& model, const Report& report) {
  Names names;
  std::vector<bool> is_named(model.tensors.size());
  const auto name = [&](TensorId id, const std::string& otherwise) {
    if (is_named[static_cast<size_t>(id)]) return;
    is_named[static_cast<size_t>(id)] = true;
    model[id].name = claim(names, model[id].name.empty() ? otherwise : model[id].name);
  };
  const auto op_name = [&](const Node* node) {
    const Step* step = report.find_step(node != nullptr ? node->step : no_step);
    return step != nullptr && !step->name.empty() ? step->name : "value";
  };
  for (const TensorId id : model.graph.inputs) name(id, "input");
  for (const TensorId id : model.graph.outputs) name(id, "output");
  for_each_use(model.graph, [&](TensorId id, const Node* /*node*/) {
    if (model[id].is_weight) name(id, "weight");
  });
  // An op's last node is its result, so that one gets the op's plain name.
  for_each_graph(model.graph, [&](const Graph& graph) {
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
      for (const TensorId id : node->outputs) {
        if (id != no_tensor) name(id, op_name(&*node));
      }
    }
  });
  for_each_use(model.graph, [&](TensorId id, const Node* node) {
    if (!is_named[static_cast<size_t>(id)])
      name(id, model[id].data ? "const" : op_name(node) + ".input");
  });

  Names node_names;
  for_each_graph(model.graph, [&](Graph& graph) {
    for (Node& node : graph.nodes)
      node.name = claim(node_names, node.name.empty() ? op_name(&node) + "/" + node.op : node.name);
  });
}

void settle_versions(Model& model) {
  std::set<std::string> used;
  model.ir_version = std::max(ir_version_of(model.opset), model.functions.empty() ? 0 : 8);
  const auto visit = [&](TensorId id, const Node* node) {
    model.ir_version = std::max(model.ir_version, ir_version_of(model[id].type.dtype));
    if (node != nullptr && !node->domain.empty()) used.insert(node->domain);
  };
  for_each_use(model.graph, visit);
  for (const Function& function : model.functions) for_each_use(function.body, visit);
  std::erase_if(model.domains, [&](const auto& entry) { return !used.contains(entry.first); });
}

}  // namespace opweave::core
