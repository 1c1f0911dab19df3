// What became of each op of a program.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opweave::core {

/// A line of the user's code.
struct SourceLine {
  std::string file = {};
  int line = 0;
  std::string function = {};
  std::string code = {};
};

/// One level of the module hierarchy.
struct ModuleFrame {
  /// Tells the calls of one module apart.
  std::string key = {};
  /// Such as "encoder.layers.0"; empty for the model itself.
  std::string path = {};
  std::string class_name = {};
};

/// The innermost line of a Python traceback that is not in torch itself, or else its innermost.
std::optional<SourceLine> find_source_line(std::string_view stack_trace);
/// Outermost first.
std::vector<ModuleFrame> parse_module_stack(std::string_view module_stack);

/// A row that was tried for an op.
struct Attempt {
  std::string plugin = {};
  /// Such as "ops/activation.yaml:12", within the plugin's folder.
  std::string row = {};
  /// Why it declined; empty if it won.
  std::string reason = {};
};

/// One node of the program.
struct Step {
  enum class Outcome : uint8_t {
    translated,
    fell_back,
    failed,
    /// No output depends on it, so it needs no translation.
    dropped
  };

  std::string op = {};
  /// The node's name in the program.
  std::string name = {};
  std::string stack_trace = {};
  std::string module_stack = {};
  Outcome outcome = Outcome::translated;
  /// In the order tried; a winner is last.
  std::vector<Attempt> attempts = {};

  /// Such as "decoder.py:41, in Decoder.forward"; empty if the program does not say.
  std::string location() const;
};

/// The rows that were tried for an ONNX node, in a pass or to fit it.
struct Rewrite {
  /// Such as "pass 'int4'"; empty where the node was being fitted.
  std::string stage = {};
  /// Such as "onnx::Relu".
  std::string op = {};
  uint32_t step = 0;
  std::vector<Attempt> attempts = {};
  /// The ops of the nodes that the winner emitted.
  std::vector<std::string> nodes = {};
};

/// A pass that has run.
struct PassRun {
  /// As it was asked for, with its options.
  std::string name = {};
  bool is_lossy = false;
  /// How many nodes it replaced.
  size_t count = 0;
};

/// A way out that the front end must word, as only it knows its own options.
struct Remedy {
  enum class Code : uint8_t {
    new_plugin,
    other_plugin,
    fallback,
    fix_axis,
    opset,
    expose_state,
    reset_state,
    no_checks,
    explain
  };
  /// For each code a format string, whose `{0}` is `number`.
  using Wording = std::array<std::string_view, 9>;

  Code code;
  int number = 0;
};

struct Diagnostic {
  enum class Severity : uint8_t { note, warning, error };

  Severity severity = Severity::error;
  /// A stable name for the kind of problem, such as "unsupported-op".
  std::string code = {};
  std::string message = {};
  /// The node that it is about: an index into `Report::steps`.
  std::optional<uint32_t> step = {};
  std::vector<std::string> details = {};
  std::string help = {};
  std::vector<Remedy> remedies = {};
  /// `help` names a rule of the target. All that break one rule are printed as one.
  bool breaks_rule = false;
};

struct Report {
  int opset = 0;
  std::vector<Step> steps = {};
  std::vector<Diagnostic> diagnostics = {};
  std::vector<Rewrite> rewrites = {};
  std::vector<PassRun> passes = {};

  bool has_errors() const;
  /// Null for a number that is no step's.
  const Step* find_step(uint32_t step) const {
    return step < steps.size() ? &steps[step] : nullptr;
  }
  /// Adds an error, and notes that its step has failed.
  void fail(uint32_t step, Diagnostic error);
  /// Adds each diagnostic's remedies to its help.
  void word_remedies(const Remedy::Wording& wording);
  /// All diagnostics, as the command prints them.
  std::string format_diagnostics() const;
};

const char* severity_name(Diagnostic::Severity severity);
const char* outcome_name(Step::Outcome outcome);

/// `extension` is ".sarif", ".json" or ".html", in any letter case. Throws Error for any other.
/// `model_file` stands for the source code where a program has no record of it.
std::string format_report(const Report& report, std::string extension,
                          const std::string& model_file = "model");

/// One page that needs no other file, with the model's modules as a tree.
std::string format_html(const Report& report);

}  // namespace opweave::core
