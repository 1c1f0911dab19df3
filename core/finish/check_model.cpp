// The last look at the finished graph.
#include <fmt/format.h>

#include <algorithm>

#include "core/finish/finish.hpp"

namespace opweave::core {
namespace {

// The shapes, axes and indices that stay int64, and the scales that stay float32, because some op
// takes or gives nothing narrower.
std::vector<bool> find_forced_dtypes(const Model& model) {
  std::vector<bool> is_forced(model.tensors.size());
  const auto note = [&](TensorId id, const OnnxSchema::Formal* formal) {
    if (id != no_tensor && formal != nullptr &&
        !formal->accepts(model[id].type.dtype == DType::int64 ? DType::int32 : DType::float16))
      is_forced[static_cast<size_t>(id)] = true;
  };
  for_each_graph(model.graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      const OnnxSchema* schema =
          node.domain.empty() ? find_onnx_schema(node.op, model.opset) : nullptr;
      for (size_t i = 0; schema != nullptr && i < node.inputs.size(); ++i)
        note(node.inputs[i], schema->input(i));
      for (size_t i = 0; schema != nullptr && i < node.outputs.size(); ++i)
        note(node.outputs[i], schema->output(i));
    }
  });
  return is_forced;
}

void check_nesting(const Graph& graph, int depth, Report& report) {
  // Protobuf reads messages 100 deep. Each subgraph takes three, and the types within it seven.
  constexpr int deepest = 30;
  for (const Node& node : graph.nodes) {
    for_each_subgraph(node, [&](const Graph& inner) {
      if (depth < deepest) return check_nesting(inner, depth + 1, report);
      if (report.has_errors()) return;
      report.fail(node.step, {.code = "too-deep",
                              .message = fmt::format(
                                  "branches and loops are nested past ONNX's limit of {}", deepest),
                              .help = "split a long chain of elif in halves"});
    });
  }
}

class TargetCheck {
 public:
  TargetCheck(const Model& model, const Target& target, Report& report)
      : model_(model), target_(target), report_(report) {}

  void run() {
    if (target_.ir_version && model_.ir_version > *target_.ir_version) {
      refuse(nullptr, fmt::format("takes IR version {} at most, and the model needs {}",
                                  *target_.ir_version, model_.ir_version));
    }
    if (target_.denied_dtypes != 0) is_forced_ = find_forced_dtypes(model_);
    std::vector<bool> is_seen(model_.tensors.size());
    for_each_use(model_.graph, [&](TensorId id, const Node* node) {
      if (!is_seen[static_cast<size_t>(id)]) check(id, node);
      is_seen[static_cast<size_t>(id)] = true;
    });
    for_each_graph(model_.graph, [&](const Graph& graph) {
      for (const Node& node : graph.nodes) {
        if (node.domain.empty() && !target_.allows(node.op))
          refuse(&node, "does not allow " + node.op);
      }
    });
  }

 private:
  void refuse(const Node* node, const std::string& problem, Diagnostic error = {}) {
    const uint32_t step = node != nullptr ? node->step : no_step;
    const Step* source = report_.find_step(step);
    if (source != nullptr && !refused_.emplace(step, problem).second) return;
    error.code = "target";
    error.message = fmt::format("{}target '{}' {}",
                                source != nullptr ? "cannot translate " + source->op + ": " : "",
                                target_.name, problem);
    report_.fail(step, std::move(error));
  }

  bool is_excused(TensorId id) const {
    const Tensor& tensor = model_[id];
    const bool is_forced = is_forced_[static_cast<size_t>(id)];
    if (tensor.type.dtype == DType::int64)
      return is_forced && (tensor.data || target_.narrows_int64);
    if (tensor.type.dtype != DType::float32) return false;
    const bool is_at_boundary = std::ranges::count(model_.graph.inputs, id) > 0 ||
                                std::ranges::count(model_.graph.outputs, id) > 0;
    return (is_forced && tensor.data) || (is_at_boundary && target_.casts_at_boundary);
  }

  void check(TensorId id, const Node* node) {
    const Tensor& tensor = model_[id];
    const auto detail = [&] {
      return fmt::format("'{}' is {}", tensor.name, format(tensor.type, model_.sizes));
    };
    if (target_.denies(tensor.type.dtype) && !is_excused(id)) {
      refuse(node, fmt::format("does not allow {}", dtype_name(tensor.type.dtype)),
             {.details = {detail()},
              .help = target_.help_with(tensor.type.dtype),
              .breaks_rule = true});
    }
    if (target_.max_rank && tensor.type.shape &&
        std::ssize(*tensor.type.shape) > *target_.max_rank) {
      refuse(node, fmt::format("allows no rank above {}", *target_.max_rank),
             {.details = {detail()}, .help = Target::help_with_rank, .breaks_rule = true});
    }
    if (!target_.has_static_shapes || tensor.type.static_shape()) return;
    // Only where a size first depends on the run, and not on all that follows from it.
    const auto is_dynamic = [&](TensorId input) {
      return input != no_tensor && input != id && !model_[input].type.static_shape();
    };
    if (node != nullptr && (has_dynamic_input_ || std::ranges::any_of(node->inputs, is_dynamic)))
      return;
    has_dynamic_input_ |= node == nullptr;
    Diagnostic error{.details = {detail()}};
    if (node == nullptr) error.remedies = {{Remedy::Code::fix_axis}};
    if (node != nullptr) error.help = "avoid ops whose sizes depend on data";
    refuse(node, "needs static shapes", std::move(error));
  }

  const Model& model_;
  const Target& target_;
  Report& report_;
  std::vector<bool> is_forced_;
  std::set<std::pair<uint32_t, std::string>> refused_;
  bool has_dynamic_input_ = false;
};

}  // namespace

void check_model(const Model& model, const Target& target, Report& report) {
  if (model.graph.outputs.empty()) {
    report.diagnostics.push_back({.code = "unsupported-output",
                                  .message = "the model returns nothing",
                                  .help = "return a tensor or a number from forward"});
  }
  for (const TensorId id : model.graph.outputs) {
    const Tensor& output = model[id];
    if (output.type.dtype != DType::unknown) continue;
    report.diagnostics.push_back(
        {.code = "unsupported-output",
         .message = fmt::format("the dtype of output '{}' is not known", output.name)});
  }
  check_nesting(model.graph, 0, report);
  TargetCheck(model, target, report).run();
}

}  // namespace opweave::core
