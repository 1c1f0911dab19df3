// The state that the parts of lowering share.
#pragma once

#include "core/build/builder.hpp"
#include "core/convert.hpp"
#include "core/registry/registry.hpp"

namespace opweave::core {

/// The step of nodes that serve the inputs and outputs, not an op.
inline constexpr uint32_t no_step = UINT32_MAX;

struct Lowering {
  /// The op of the program that computed a tensor, for patterns to match.
  struct Producer {
    std::shared_ptr<const Call> call;
    /// Which of the op's several results the tensor is.
    std::optional<size_t> position;
  };
  struct Running {
    const Row* row;
    const Call* call;
  };
  struct Mark {
    Builder::Mark builder;
    size_t warnings;
  };

  Lowering(const Options& options, Registry& registry, Model& model, Report& report)
      : options(options),
        registry(registry),
        target(registry.target()),
        model(model),
        report(report),
        builder(model) {
    for (const Selector& entry : target.avoid) {
      if (!entry.covers(model.opset)) continue;
      for (const std::string& op : entry.ops) avoided.emplace(op, &entry);
    }
  }

  Mark mark() const { return {builder.mark(), report.diagnostics.size()}; }
  void roll_back(const Mark& mark) {
    builder.roll_back(mark.builder);
    report.diagnostics.resize(mark.warnings);
  }
  /// About the present step. It is undone with the translation that gave it.
  void warn(std::string code, std::string message, std::string help = {}) {
    report.diagnostics.push_back({Diagnostic::Severity::warning,
                                  std::move(code),
                                  std::move(message),
                                  step != no_step ? std::optional(step) : std::nullopt,
                                  {},
                                  std::move(help)});
  }
  bool assumes_finite() const { return options.assume_finite || target.assumes_finite; }
  std::string describe(const Value& value) const { return format(value, model); }

  const Options& options;
  Registry& registry;
  const Target& target;
  Model& model;
  Report& report;
  Builder builder;
  /// The target's `avoid` entries for this opset, by op.
  std::unordered_multimap<std::string_view, const Selector*> avoided;
  /// How many exact nodes have been declined for those entries, and whether that is suspended.
  size_t avoided_count = 0;
  bool keeps_avoided = false;

  /// An index into `Report::steps`.
  uint32_t step = 0;
  /// The rows being run, outermost first.
  std::vector<Running> running;
  /// How many calls of `realize` are under way.
  int realizing = 0;
  std::unordered_map<TensorId, std::vector<Producer>> producers;
  /// The plugins of which a row has won.
  std::set<const Plugin*> winners;
  /// For a symbol that stands alone in no input: an input's size that is linear in it.
  std::map<uint32_t, Size> linear_sources;
};

/// Runs `work`, and gives the reason if it declined. Arithmetic on sizes may overflow anywhere, and
/// that declines too.
template <class Work>
std::optional<Declined> catch_decline(const Work& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Declined& declined) {
    return declined;
  } catch (const std::overflow_error& error) {
    return Declined(error.what());
  }
}

}  // namespace opweave::core
