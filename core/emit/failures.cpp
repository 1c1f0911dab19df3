#include "core/emit/failures.hpp"

#include <algorithm>

namespace opweave::core {
namespace {

constexpr std::string_view failure_domain = "opweave failure";

void add_sources(Builder& builder, Size size, std::vector<TensorId>& inputs) {
  for (const uint32_t symbol : builder.sizes().symbols(size)) {
    if (const Builder::Source* source = builder.source(builder.sizes().size_of_atom(symbol)))
      inputs.push_back(source->tensor);
  }
}

}  // namespace

Values Failures::append(int64_t failure, const Values& arguments,
                        const std::vector<Expected>& expected) {
  Builder& builder = emitter_.builder();
  Node node{.domain = std::string(failure_domain),
            .attributes = {{"failure", failure}},
            .step = emitter_.journal().step};
  for (const Value& leaf : Value(arguments).flattened()) {
    if (leaf.is_number()) add_sources(builder, leaf.size(), node.inputs);
    for (const TensorId id : {leaf.tensor(), leaf.imag_tensor()}) {
      if (id == no_tensor || !builder.is_visible(id)) continue;
      if (!builder.is_pending(id)) node.inputs.push_back(id);
      for (const Size size : builder.is_pending(id) ? *builder.contents(id) : Shape{})
        add_sources(builder, size, node.inputs);
    }
  }
  Values values;
  for (const Expected& each : expected) {
    values.push_back(make_placeholder(emitter_, each, node.outputs));
    const Type& type = builder.type(node.outputs.back());
    if (type.dtype == DType::unknown || !type.shape) opaque_.insert(node.outputs.back());
  }
  builder.append(std::move(node));
  return values;
}

Values Failures::stand_in(Diagnostic diagnostic, const Values& arguments,
                          const std::vector<Expected>& expected) {
  diagnostic.step = emitter_.journal().step;
  possible_.push_back(std::move(diagnostic));
  return append(std::ssize(possible_) - 1, arguments, expected);
}

bool Failures::is_opaque(const Value& value) const {
  return !opaque_.empty() && std::ranges::any_of(value.flattened(), [&](const Value& leaf) {
    return opaque_.contains(leaf.tensor());
  });
}

void Failures::report() {
  Report& report = emitter_.journal().report;
  std::vector<Diagnostic> errors = std::move(certain_);
  std::vector<bool> has_nodes(report.steps.size());
  for_each_graph(emitter_.model().graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      if (node.step != no_step) has_nodes[node.step] = true;
      const int64_t failure =
          node.domain == failure_domain ? node.attribute_or<int64_t>("failure", -1) : -1;
      if (failure >= 0) errors.push_back(possible_[failure]);
    }
  });
  for (size_t i = 0; i < report.steps.size(); ++i) {
    Step::Outcome& outcome = report.steps[i].outcome;
    if (outcome == Step::Outcome::failed || (outcome == Step::Outcome::fell_back && !has_nodes[i]))
      outcome = Step::Outcome::dropped;
  }
  std::erase_if(report.diagnostics, [&](const Diagnostic& warning) {
    return warning.step && warning.code != "assumption" &&
           report.steps[*warning.step].outcome == Step::Outcome::dropped;
  });

  std::ranges::stable_sort(errors, {}, &Diagnostic::step);
  std::set<std::pair<std::optional<uint32_t>, std::string>> seen;
  for (Diagnostic& error : errors) {
    if (seen.emplace(error.step, error.message).second)
      report.fail(error.step.value_or(no_step), error);
  }
}

}  // namespace opweave::core
