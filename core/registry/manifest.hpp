// What a plugin's YAML files say. docs/manifest.md explains each key.
#pragma once

#include <bitset>
#include <deque>
#include <filesystem>
#include <set>

#include "core/diagnostics/error.hpp"
#include "core/registry/formula.hpp"
#include "core/registry/signature.hpp"

namespace opweave::core {

class Plugin;

/// A line of one of a plugin's files.
struct ManifestLine {
  /// Relative to the plugin's folder.
  std::string file = {};
  int line = 0;

  std::string format() const { return file + ":" + std::to_string(line); }
};

struct ManifestProblem {
  ManifestLine place;
  std::string message;
};

/// An entry of `signatures`.
struct Declaration {
  Signature signature;
  ManifestLine place;
  const Plugin* plugin = nullptr;

  /// Throws the Error that says that it is stale. `truth` continues "but the op".
  [[noreturn]] void refuse(const std::string& truth) const;
};

/// Holds if every part that is set holds.
struct Condition {
  std::optional<Value> equals;
  std::optional<double> min;
  std::optional<double> max;
  std::optional<int64_t> multiple_of;
  /// A bit for each DType.
  std::optional<uint64_t> dtypes;
  std::optional<bool> is_constant;
  std::optional<bool> may_be_empty;
  std::vector<Condition> any_of;
  std::shared_ptr<const Condition> negated;
  std::shared_ptr<const Condition> rank;
  std::shared_ptr<const Condition> length;
  /// By axis, which may count from the end.
  std::vector<std::pair<int, std::shared_ptr<const Condition>>> sizes;
};

/// By the name of the argument.
using Conditions = std::vector<std::pair<std::string, Condition>>;

/// The nodes that a row or an entry of a target is about.
struct Selector {
  std::vector<std::string> ops = {};
  Conditions when = {};
  int since = 0;
  int until = std::numeric_limits<int>::max();
  ManifestLine place;

  bool covers(int opset) const { return since <= opset && opset <= until; }
};

/// What a row can say of an op that its signature does not. Each is a key of the same name.
enum class Fact : uint8_t {
  addresses_storage,
  asserts,
  autocasts,
  casts_result,
  commutes,
  fills,
  reads_layout
};
using Facts = std::bitset<7>;

/// An entry of `ops`, `patterns` or `modules`.
struct Row : Selector {
  enum class Promote : uint8_t { no, common, floating };
  enum class Complex : uint8_t { declined, accepted, by_parts };

  Plugin* plugin = nullptr;

  // What it emits: at most one of these.
  std::string node;
  std::optional<Formula> formula;
  std::string function;

  std::optional<std::vector<std::string>> inputs;
  /// Each is a literal, or the name of an argument.
  std::vector<std::pair<std::string, Formula>> attributes;
  Promote promote = Promote::no;
  bool computes_in_float32 = false;
  Complex complex = Complex::declined;
  int compatible = 0;
  /// It serves only where finite values are assumed.
  bool needs_finite = false;
  /// It serves only a node with a rank above the target's `max_rank`.
  bool needs_high_rank = false;

  std::string aliases;
  std::string aliases_if;
  std::optional<Formula> inverse;
  /// One of several results by itself.
  std::optional<Formula> piece;
  std::vector<std::string> writes;
  Facts facts;

  std::optional<Formula> match;
  std::string module_class;
  std::vector<std::string> parameters;
  /// Of a pattern: its variables, as if they were an op's parameters.
  Signature variables;

  bool emits() const { return !node.empty() || formula || !function.empty(); }
  /// Whether it is a pattern of ONNX's ops, which is matched in the folded graph.
  bool matches_nodes() const { return match && match->text.starts_with("onnx::"); }
  bool states_effects() const {
    return !aliases.empty() || !aliases_if.empty() || inverse || piece || !writes.empty();
  }
  /// Whether `aliases_if` names a function of the library.
  bool asks_library_about_aliasing() const;
  /// The arguments that a `node` row passes as inputs.
  std::vector<std::string> node_inputs(const Signature& signature) const;
};

struct PassOption {
  std::string name;
  /// A bool, an int, a float or a string, which also says what the user may give.
  Value default_value;
  /// Its `min`, `max`, `multiple_of` and `in`.
  Condition condition;

  /// What is wrong with giving it this value, as in "must be at least 2"; empty if nothing is.
  std::string objection(const Value& value) const;
};

/// An entry of `passes`.
struct Pass {
  std::string name;
  std::string description;
  ManifestLine place;
  Plugin* plugin = nullptr;
  bool is_lossy = false;
  std::vector<PassOption> options;
  std::deque<Row> ops;
  std::deque<Row> patterns;
};

/// The 1 of "input1" or "output1", by which a target's conditions may name a node's tensors.
std::optional<size_t> position_in_name(std::string_view name);

struct Target {
  /// That of its plugin.
  std::string name;
  ManifestLine place;
  std::optional<int> opset;
  std::optional<int> ir_version;
  std::optional<std::set<std::string, std::less<>>> allow;
  std::set<std::string, std::less<>> deny;
  /// Their `ops` are bare ONNX names.
  std::vector<Selector> limits;
  std::vector<Selector> avoid;
  std::string extends;
  /// The target that it starts from, by its name or its folder.
  std::string base;
  /// With a base, its `allow`, which is not the whole list.
  std::set<std::string, std::less<>> added;
  /// The keys that the manifest gives, which count before the base's.
  std::set<std::string, std::less<>> given;
  /// As `PluginOptions::passes`.
  std::vector<std::string> passes;
  /// A pass is asked for, so the model's inputs and outputs may be float32, to be cast at once.
  bool casts_at_boundary = false;
  uint64_t denied_dtypes = 0;
  bool narrows_int64 = false;
  std::optional<int> max_rank;
  bool has_static_shapes = false;
  bool assumes_finite = false;
  /// The faults of a runtime that the finished graph is steered around, by name.
  std::set<std::string, std::less<>> workarounds;

  bool allows(std::string_view op) const {
    return allow ? allow->contains(op) : !deny.contains(op);
  }
  bool denies(DType dtype) const { return ((denied_dtypes >> static_cast<int>(dtype)) & 1) != 0; }
  bool is_half_only() const { return denies(DType::float32) && !denies(DType::float16); }
  /// What would lift a rule.
  std::string help_with(DType dtype) const;
  static constexpr const char* help_with_rank =
      "raise the target's 'max_rank', or merge some axes in the model";
  /// Whether it has a rule that a node can break.
  bool restricts_nodes() const {
    return allow || !deny.empty() || !limits.empty() || denied_dtypes != 0 || max_rank;
  }
};

struct Manifest {
  std::string name;
  std::string version;
  std::string description;
  std::string library;
  int priority = 10;
  std::map<std::string, int, std::less<>> domains;
  std::vector<std::pair<std::string, ManifestLine>> includes;

  // These grow as included files are read, and keep their items where they are.
  std::deque<Declaration> signatures;
  std::deque<Row> ops;
  std::deque<Row> patterns;
  std::deque<Row> modules;
  /// The positions in `signatures`, by the op without its overload.
  std::multimap<std::string, size_t, std::less<>> signature_index;

  /// Of an op without its overload.
  std::vector<const Declaration*> declarations(std::string_view op) const;
  std::deque<Pass> passes;
  std::optional<Target> target;
};

inline constexpr const char* manifest_file = "plugin.yaml";

/// Adds one file to `manifest`: plugin.yaml, or one that it includes. An entry with a problem is
/// left out, so that one reading finds them all.
void parse_manifest(const std::string& text, const std::string& file, Manifest& manifest,
                    std::vector<ManifestProblem>& problems);

/// What every conversion starts from.
struct Defaults {
  int opset = 0;
  std::string target;
  std::vector<std::string> plugins;
  /// The pass that a half model gets where the target has no float32.
  std::string half_pass;
  /// By sign and number of operands: the op for tensors, and the one for numbers alone.
  std::map<std::pair<std::string, size_t>, std::vector<std::string>> operators;

  /// The op that an operator of a formula stands for; empty if `sign` is no operator.
  std::string_view operator_op(std::string_view sign, size_t operand_count, bool on_tensors) const;
};
Defaults parse_defaults(const std::string& text);

}  // namespace opweave::core
