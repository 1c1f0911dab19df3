#include "core/fit/run_pass.hpp"

#include <fmt/format.h>

#include "core/fit/emit_anew.hpp"
#include "core/lower/node_call.hpp"

namespace opweave::core {
namespace {

std::string full_name(const Node& node) {
  return (node.domain.empty() ? "onnx" : node.domain) + "::" + node.op;
}

/// Other nodes must stay as they are: checks, computed sizes, and those that hold graphs.
bool is_open_to_rows(const Node& node) {
  bool has_graph = false;
  for_each_subgraph(node, [&](const Graph& /*graph*/) { has_graph = true; });
  return node.domain.empty() && node.spelling == Spelling::draft && !has_graph;
}

class PassRunner {
 public:
  PassRunner(Workbench& bench, const PassRows& rows) : bench_(bench), rows_(rows) {
    auto& users = dispatcher_.users().emplace();
    for_each_graph(emitter_.model().graph, [&](const Graph& graph) {
      for (const TensorId id : graph.outputs) users[id].emplace_back("output");
      for (const Node& node : graph.nodes) {
        for (const TensorId id : node.inputs) users[id].push_back(full_name(node));
      }
    });
  }

  PassOutcome run() {
    // What the pass leaves alone was let into the draft before.
    const auto trusting = bench_.fitter.trusting(true);
    emit_anew(emitter_, std::bind_front(&PassRunner::emit, this),
              std::bind_front(&PassRunner::pass_users_on, this));
    return outcome_;
  }

 private:
  void pass_users_on(TensorId old, TensorId now) {
    auto& users = *dispatcher_.users();
    const std::vector<std::string> ops = users[old];
    users[now].insert(users[now].end(), ops.begin(), ops.end());
  }

  Tensors emit(const Node& node, const Types& types) {
    Tensors outputs;
    try {
      outputs = is_open_to_rows(node) ? replace(node, types) : keep(node, types);
    } catch (const Error& error) {
      throw Error(fmt::format("{} fails at a {} node of {}: {}", dispatcher_.settings().stage,
                              node.op, emitter_.journal().describe(node.step), error.what()));
    }
    for (size_t i = 0; i < outputs.size(); ++i) pass_users_on(node.outputs[i], outputs[i]);
    return outputs;
  }

  Tensors keep(Node node, const Types& types) {
    const bool awaits_check =
        node.is("Reshape") && node.spelling == Spelling::verbatim && !node.computes_size;
    const Node* cast =
        node.is("Shape") || awaits_check ? bench_.builder.origin(node.inputs[0]) : nullptr;
    if (cast == nullptr || !cast->is("Cast")) return emitter_.emit(std::move(node), types);
    // Neither looks at the elements, so the cast is not needed, or can follow and cancel with the
    // next.
    node.inputs[0] = cast->inputs[0];
    if (!awaits_check) return emitter_.emit(std::move(node), types);
    const Type uncast{bench_.builder.type(node.inputs[0]).dtype, types[0].shape};
    return {emitter_.emit("Cast", emitter_.emit(std::move(node), {uncast}), cast->attributes)};
  }

  Tensors replace(const Node& node, const Types& types) {
    Call call = call_of(bench_.builder, dispatcher_.registry(), node);
    call.options = &rows_.options;
    std::vector<Candidate> candidates = patterns_.match(call);
    for (const Row* row : rows_.ops) {
      if (row->ops[0] == "*" || std::ranges::count(row->ops, call.signature->name) > 0)
        candidates.push_back({row});
    }
    const std::optional<Value> result =
        candidates.empty() ? std::nullopt : try_rows(node, types, call, candidates);
    const Tensors outputs =
        result ? mapped(result->flattened(), &Value::tensor) : keep(node, types);
    patterns_.note_producer(call, one_or_list(Values(outputs.begin(), outputs.end())));
    return outputs;
  }

  std::optional<Value> try_rows(const Node& node, const Types& types, const Call& call,
                                std::span<const Candidate> candidates) {
    const auto wary = bench_.fitter.trusting(false);
    const Emitter::Mark start = emitter_.mark();
    RowSearch search;
    std::optional<Value> result;
    // Rows may break the target's rules only for a node that breaks them as it is.
    bench_.fitter.defer_if_need_be([&] {
      search = {.rows = RowSearch::Rows::of_pass, .expected = mapped(types, expected_of)};
      result = dispatcher_.try_rows(call, search, candidates);
      return result || bench_.fitter.can_fit(node, types);
    });
    if (result) ++outcome_.count;
    if (!result && outcome_.first_reason.empty()) outcome_.first_reason = search.summary();
    if (search.attempts.empty()) return result;
    emitter_.note_rewrite({.stage = dispatcher_.settings().stage,
                           .op = call.signature->name,
                           .attempts = std::move(search.attempts)},
                          start);
    return result;
  }

  Workbench& bench_;
  const PassRows& rows_;
  Emitter& emitter_ = bench_.emitter;
  Dispatcher& dispatcher_ = bench_.dispatcher;
  Patterns patterns_{dispatcher_.registry(), bench_.builder, rows_.patterns};
  PassOutcome outcome_;
};

}  // namespace

bool may_match(const Model& model, const std::vector<const Row*>& patterns) {
  if (patterns.empty()) return false;
  std::set<std::string> present;
  for_each_graph(model.graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) present.insert(full_name(node));
  });
  return std::ranges::any_of(patterns, [&](const Row* row) {
    bool has_all = true;
    row->match->walk([&](const Formula& part) {
      has_all &= part.kind != Formula::Kind::call || present.contains(part.text);
    });
    return has_all;
  });
}

PassOutcome run_pass(Workbench& bench, const PassRows& rows) {
  PassOutcome outcome;
  const auto declined = catch_decline([&] { outcome = PassRunner(bench, rows).run(); });
  if (!declined) return outcome;
  throw Error(fmt::format("{} leaves an invalid graph: {}", bench.dispatcher.settings().stage,
                          declined->what()));
}

}  // namespace opweave::core
