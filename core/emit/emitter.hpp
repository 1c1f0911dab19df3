// Puts ONNX nodes into the graph: typed, simplified, folded and shared.
#pragma once

#include <algorithm>

#include "core/build/builder.hpp"
#include "core/diagnostics/journal.hpp"
#include "core/registry/manifest.hpp"

namespace opweave::core {

using Tensors = std::vector<TensorId>;
using Types = std::vector<Type>;

struct RunningRow {
  const Row* row;
  const Call* call;
  /// It is a pass's or a third party's, so its arithmetic on weights is done while converting.
  bool folds_weights = false;
};
using RunningRows = std::vector<RunningRow>;

/// Has the last word on each node of ONNX's own. Throws Declined if the model cannot hold it.
class NodeGate {
 public:
  virtual ~NodeGate() = default;
  /// Appends the node, or what stands for it.
  virtual Tensors admit(const Node& node, const Types& types) = 0;
  virtual void check_exact(const OnnxSchema& schema, const Node& node, const Types& types) = 0;
  /// Runs `attempt`. If that gives false and the target was in its way, runs it again without the
  /// target's rules, where folding or a pass may yet meet them.
  virtual void defer_if_need_be(const std::function<bool()>& attempt) = 0;
};

/// All that emits may throw Declined, having perhaps emitted other nodes.
class Emitter {
 public:
  struct Settings {
    bool optimize = true;
    bool checks = true;
  };
  struct Mark {
    Builder::Mark builder;
    size_t warnings, rewrites;
  };

  Emitter(Builder& builder, Journal& journal, NodeGate& gate, Settings settings)
      : builder_(builder), journal_(journal), gate_(gate), settings_(settings) {}

  Builder& builder() const { return builder_; }
  Model& model() const { return builder_.model(); }
  Journal& journal() const { return journal_; }
  NodeGate& gate() const { return gate_; }
  const Settings& settings() const { return settings_; }
  std::string describe(const Value& value) const { return format(value, model()); }

  /// The rows that are being run, outermost first, which must not come back to themselves.
  RunningRows& running() { return running_; }
  /// Whether one of them is for this node's op.
  bool is_rewriting(const Node& node) const;

  Mark mark() const {
    return {builder_.mark(), journal_.report.diagnostics.size(), journal_.report.rewrites.size()};
  }
  void roll_back(const Mark& mark);
  /// Notes in the report which rows were tried for a node since `start`, and what they emitted.
  void note_rewrite(Rewrite rewrite, const Mark& start);

  /// `node.outputs` says only how many there are.
  Tensors emit(Node node);
  /// The same where the types of the outputs are known.
  Tensors emit(Node node, const Types& types);
  /// A standard node of one output.
  TensorId emit(const char* op, Tensors inputs, std::vector<Attribute> attributes = {},
                Spelling spelling = Spelling::draft);
  /// Adds the node as it is.
  Tensors append(Node node, const Types& types);
  /// A tensor that nodes can use: for a pending one, nodes that compute it are emitted.
  TensorId realize(TensorId tensor);
  /// Ends the innermost graph. Each output becomes a tensor of its own that a node there computes.
  Graph end_graph(const Values& outputs);

 private:
  void fold_inputs(Node& node);
  Tensors emit_simplified(Node node, const Types& types);
  template <class Emit>
  Tensors share(const Node& node, const Emit& emit_new);

  Builder& builder_;
  Journal& journal_;
  NodeGate& gate_;
  Settings settings_;
  RunningRows running_;
  /// How many calls of `realize` are under way.
  int realizing_ = 0;
};

}  // namespace opweave::core
