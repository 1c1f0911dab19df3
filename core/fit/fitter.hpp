// Fits nodes to the opset and the target.
#pragma once

#include "core/fit/legality.hpp"
#include "core/lower/dispatcher.hpp"

namespace opweave::core {

class Fitter final : public NodeGate {
 public:
  enum class Stage : uint8_t {
    /// Nodes stay as they are in opset 26. One that could not be fitted is declined.
    drafting,
    /// Nodes are respelled, or rewritten by the rows for their ops.
    fitting
  };

  Fitter(Dispatcher& dispatcher, Stage stage);

  Tensors admit(const Node& node, const Types& types) override;
  void check_exact(const OnnxSchema& schema, const Node& node, const Types& types) override;
  void defer_if_need_be(const std::function<bool()>& attempt) override;

  /// While drafting: whether the node could be fitted.
  bool can_fit(const Node& node, const Types& types);
  /// While this lives and is true, nodes are drafted whether or not they could be fitted.
  Setting<bool> trusting(bool is_on) { return {is_trusting_, is_on}; }

 private:
  Tensors fit(const Node& node, const Types& types);
  std::optional<Tensors> skip_high_rank(const Node& node, const Types& types);
  std::optional<Tensors> fit_by_folding(Node node, const Types& types);
  void rehearse(const Node& node, const Types& types);

  Dispatcher& dispatcher_;
  Stage stage_;
  Emitter& emitter_ = dispatcher_.emitter();
  Legality legality_{emitter_.builder(), dispatcher_.registry()};
  /// The kinds of node that have been fitted on trial, as each layer of a model brings them again.
  std::set<std::string> rehearsed_;
  /// How many exact nodes have been declined as avoided, and whether that is suspended.
  size_t avoided_count_ = 0;
  bool keeps_avoided_ = false;
  bool is_trusting_ = false;
};

/// The parts that emit one model together.
struct Workbench {
  Workbench(Model& model, Journal& journal, Registry& registry, const Emitter::Settings& emitting,
            Dispatcher::Settings dispatching, Fitter::Stage stage)
      : builder(model),
        emitter(builder, journal, fitter, emitting),
        dispatcher(emitter, registry, std::move(dispatching)),
        fitter(dispatcher, stage) {}

  Builder builder;
  Emitter emitter;
  Dispatcher dispatcher;
  Fitter fitter;
};

/// Emits the model's graph anew with an emitter that fits. Reports the nodes that it cannot.
void fit_graph(Emitter& emitter, const Target& target);

}  // namespace opweave::core
