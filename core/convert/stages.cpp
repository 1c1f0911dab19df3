#include "core/convert/stages.hpp"

#include "core/finish/finish.hpp"
#include "core/fit/run_pass.hpp"
#include "core/optimize/passes.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

/// Whether float32 shows only where a half model widens to compute, and in small buffers.
bool is_widened_half_model(const Model& model) {
  const auto is_wide = [&](TensorId id) { return model[id].type.dtype == DType::float32; };
  if (std::ranges::any_of(model.graph.inputs, is_wide)) return false;
  bool has_half = false;
  bool has_wide = false;
  bool has_wide_matrix = false;
  for_each_use(model.graph, [&](TensorId id, const Node* node) {
    const Tensor& tensor = model[id];
    has_half |= tensor.type.dtype == DType::float16 && (tensor.is_weight || node == nullptr);
    has_wide |= is_wide(id);
    has_wide_matrix |= is_wide(id) && tensor.is_weight && tensor.type.shape->size() > 1;
  });
  return has_half && has_wide && !has_wide_matrix;
}

std::vector<const Row*> addresses(const std::deque<Row>& rows) {
  return mapped(rows, [](const Row& row) { return &row; });
}

class Stages {
 public:
  Stages(Draft& draft, const Options& options, Registry& registry)
      : draft_(draft), options_(options), registry_(registry) {}

  void run() {
    std::vector<ChosenPass> passes = registry_.passes();
    if (target_.is_half_only() && is_widened_half_model(model_)) add_half_pass(passes);
    if (options_.optimize) {
      fold_weights(model_);
      fold_batch_norms(model_, !target_.allows("BatchNormalization"));
    }
    for (const ChosenPass& chosen : passes) run_named(chosen);
    if (may_match(model_, registry_.node_patterns()))
      run_rows("the patterns of ONNX ops", {.patterns = registry_.node_patterns()});
    fit();
    if (options_.optimize) sink_into_arms(model_);
    for (const Plugin* plugin : registry_.asked()) {
      if (draft_.winners.contains(plugin) || draft_.report.has_errors()) continue;
      journal_
          .warn("unused-plugin",
                "plugin '" + plugin->name() + "' was asked for, but matched nothing")
          .remedies = {{Remedy::Code::explain}};
    }
  }

 private:
  void add_half_pass(std::vector<ChosenPass>& passes) {
    ChosenPass half = registry_.choose_pass(registry_.defaults().half_pass);
    if (std::ranges::count(passes, half.pass, &ChosenPass::pass) == 0)
      passes.insert(passes.begin(), std::move(half));
  }

  void end_stage(const Workbench& bench) {
    draft_.winners.insert(bench.dispatcher.winners().begin(), bench.dispatcher.winners().end());
    remove_dead_nodes(model_);
    journal_.step = no_step;
    if (options_.poll) options_.poll();
  }

  // A pass counts on its casts cancelling and its weights folding, even if nothing else is
  // optimised.
  PassOutcome run_rows(const std::string& stage, const PassRows& rows) {
    Workbench bench(
        model_, journal_, registry_, {true, options_.checks},
        {options_.assume_finite || target_.assumes_finite, options_.domain_versions, stage},
        Fitter::Stage::drafting);
    PassOutcome outcome = run_pass(bench, rows);
    end_stage(bench);
    if (outcome.count > 0) fold_weights(model_);
    return outcome;
  }

  void run_named(const ChosenPass& chosen) {
    const Pass& pass = *chosen.pass;
    const std::string stage = "pass '" + pass.name + "'";
    const PassOutcome outcome =
        run_rows(stage, {addresses(pass.patterns), addresses(pass.ops), chosen.options});
    draft_.report.passes.push_back({chosen.text, pass.is_lossy, outcome.count});
    // A target's own passes serve all models, and need not find work in each.
    const auto is_it = [&](const std::string& text) { return trim(text) == chosen.text; };
    if (outcome.count > 0 || std::ranges::none_of(options_.passes, is_it)) return;
    Diagnostic& warning = journal_.warn("idle-pass", stage + " was asked for, but changed nothing");
    if (!outcome.first_reason.empty()) warning.details = {outcome.first_reason};
    warning.remedies = {{Remedy::Code::explain}};
  }

  void fit() {
    Workbench bench = make_workbench(model_, journal_, registry_, options_, Fitter::Stage::fitting);
    fit_graph(bench.emitter, target_);
    end_stage(bench);
    // Rewrites bring casts and transposes of their own.
    if (options_.optimize && !bench.dispatcher.winners().empty()) fold_weights(model_);
  }

  Draft& draft_;
  const Options& options_;
  Registry& registry_;
  Model& model_ = draft_.model;
  const Target& target_ = registry_.target();
  Journal journal_{draft_.report};
};

}  // namespace

void fold_and_fit(Draft& draft, const Options& options, Registry& registry) {
  // The target's rules are judged last, and one run is to list all that fails.
  if (draft.report.has_errors() && !registry.target().restricts_nodes()) return;
  Stages(draft, options, registry).run();
}

}  // namespace opweave::core
