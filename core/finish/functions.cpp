// Local functions, for `export_modules_as_functions`.
#include <algorithm>
#include <unordered_map>

#include "core/finish/finish.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

constexpr int first_opset_with_functions = 15;

/// Works from the innermost modules outwards, so that a function may call others.
class Extraction {
 public:
  Extraction(Model& model, const std::vector<std::string>& classes, const Report& report)
      : model_(model) {
    for (const Step& step : report.steps) {
      std::vector<ModuleFrame>& frames =
          modules_.emplace_back(parse_module_stack(step.module_stack));
      std::erase_if(frames, [&](const ModuleFrame& frame) {
        return std::ranges::none_of(
            classes, [&](const std::string& each) { return matches_glob(each, frame.class_name); });
      });
      depth_ = std::max(depth_, frames.size());
    }
  }

  void run() {
    for (; depth_ > 0; --depth_) {
      std::vector<Node>& nodes = model_.graph.nodes;
      last_uses_.clear();
      for (size_t i = 0; i < nodes.size(); ++i)
        for_each_use({.nodes = {nodes[i]}}, [&](TensorId id, const Node*) { last_uses_[id] = i; });
      for (const TensorId id : model_.graph.outputs) last_uses_[id] = nodes.size();
      std::vector<Node> kept;
      for (size_t first = 0, last = 0; first < nodes.size(); first = last) {
        const ModuleFrame* module = module_of(nodes[first]);
        last = first + 1;
        while (module != nullptr && last < nodes.size() && module_of(nodes[last]) != nullptr &&
               module_of(nodes[last])->key == module->key)
          ++last;
        kept.push_back(module != nullptr ? extract(*module, first, last) : nodes[first]);
      }
      nodes = std::move(kept);
    }
  }

 private:
  const ModuleFrame* module_of(const Node& node) const {
    return node.step < modules_.size() && modules_[node.step].size() >= depth_
               ? &modules_[node.step][depth_ - 1]
               : nullptr;
  }

  Node extract(const ModuleFrame& module, size_t first, size_t last) {
    const auto begin = model_.graph.nodes.begin();
    Graph body{
        .nodes = {begin + static_cast<ptrdiff_t>(first), begin + static_cast<ptrdiff_t>(last)}};
    std::set<TensorId> inside;
    for_each_graph(body, [&](const Graph& graph) {
      inside.insert(graph.inputs.begin(), graph.inputs.end());
      for (const Node& node : graph.nodes) inside.insert(node.outputs.begin(), node.outputs.end());
    });
    std::vector<TensorId> inputs;
    for_each_use(body, [&](TensorId id, const Node*) {
      if (inside.insert(id).second) inputs.push_back(id);
    });
    body.inputs = std::move(inputs);
    for (const Node& node : body.nodes) {
      std::ranges::copy_if(node.outputs, std::back_inserter(body.outputs),
                           [&](TensorId id) { return id != no_tensor && last_uses_[id] >= last; });
    }

    const size_t dot = module.class_name.rfind('.');
    Node call{.domain = dot == std::string::npos ? "module" : module.class_name.substr(0, dot),
              .inputs = body.inputs,
              .outputs = body.outputs,
              .step = body.nodes.back().step};
    const std::string body_name = body.nodes.back().name;
    call.op = define(call.domain, module.class_name.substr(dot + 1), std::move(body));
    call.name = body_name + "/" + call.op;
    model_.domains.emplace(call.domain, 1);
    return call;
  }

  // Calls that do the same share one function.
  std::string define(const std::string& domain, const std::string& name, Graph body) {
    std::vector<size_t>& namesakes = by_name_[domain + "." + name];
    for (const size_t known : namesakes) {
      if (does_the_same(model_.functions[known].body, body)) return model_.functions[known].name;
    }
    std::string unique = name;
    for (size_t number = 1; !taken_.emplace(domain, unique).second; ++number)
      unique = name + "_" + std::to_string(number);
    model_.functions.push_back({domain, unique, std::move(body)});
    namesakes.push_back(model_.functions.size() - 1);
    return model_.functions.back().name;
  }

  bool does_the_same(const Graph& a, const Graph& b) const {
    std::unordered_map<TensorId, TensorId> twins;
    const auto are_twins = [&](TensorId x, TensorId y) {
      return twins.emplace(x, y).first->second == y &&
             (x == no_tensor ? y == no_tensor : y != no_tensor && model_[x].type == model_[y].type);
    };
    const auto is_same_node = [&](const Node& x, const Node& y) {
      const auto is_same = [](const Attribute& p, const Attribute& q) {
        return p.name == q.name && p.value == q.value;
      };
      return x.domain == y.domain && x.op == y.op &&
             std::ranges::equal(x.attributes, y.attributes, is_same) &&
             std::ranges::equal(x.inputs, y.inputs, are_twins) &&
             std::ranges::equal(x.outputs, y.outputs, are_twins);
    };
    return std::ranges::equal(a.inputs, b.inputs, are_twins) &&
           std::ranges::equal(a.nodes, b.nodes, is_same_node) &&
           std::ranges::equal(a.outputs, b.outputs, are_twins);
  }

  Model& model_;
  /// For each step, the chosen modules that it is in, outermost first.
  std::vector<std::vector<ModuleFrame>> modules_;
  size_t depth_ = 0;
  std::unordered_map<TensorId, size_t> last_uses_;
  std::map<std::string, std::vector<size_t>> by_name_;
  std::set<std::pair<std::string, std::string>> taken_;
};

}  // namespace

void extract_functions(Model& model, const std::vector<std::string>& classes,
                       const Report& report) {
  if (model.opset < first_opset_with_functions)
    throw Error("modules can be written as functions only from opset 15 on");
  Extraction(model, classes, report).run();
}

}  // namespace opweave::core
