#include "core/convert.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "core/convert_archive.hpp"
#include "core/diagnostics/merged_inputs.hpp"
#include "core/finish/finish.hpp"
#include "core/finish/workarounds.hpp"
#include "core/interpret/boundary.hpp"
#include "core/optimize/passes.hpp"
#include "core/read/archive.hpp"
#include "core/registry/recorded_calls.hpp"

namespace opweave::core {
namespace {

int choose_opset(const Options& options, const Registry& registry) {
  const Target& target = registry.target();
  int opset = options.opset.value_or(target.opset.value_or(registry.defaults().opset));
  if (opset < oldest_opset || opset > newest_opset) {
    throw Error(fmt::format("opset {} cannot be written; choose one from {} to {}", opset,
                            oldest_opset, newest_opset));
  }
  if (target.opset && opset > *target.opset) {
    throw Error(fmt::format("opset {} is asked for, but the highest opset of target '{}' is {}",
                            opset, target.name, *target.opset));
  }
  while (target.ir_version && ir_version_of(opset) > *target.ir_version) {
    if (options.opset) {
      throw Error(fmt::format("opset {} needs IR version {}, but target '{}' takes at most {}",
                              opset, ir_version_of(opset), target.name, *target.ir_version));
    }
    --opset;
  }
  return opset;
}

Diagnostic warning(const char* code, std::string message, std::string help = {}) {
  return {.severity = Diagnostic::Severity::warning,
          .code = code,
          .message = std::move(message),
          .help = std::move(help)};
}

Conversion lower(const torch::Program& program, const Options& options, Registry& registry,
                 int opset, const std::set<size_t>& state = {}, int round = 0) {
  Conversion conversion;
  auto& [model, report] = conversion;
  model.opset = report.opset = opset;
  model.sizes = program.sizes;
  Lowering lowering(options, registry, model, report);
  Interpreter interpreter(program, lowering);
  const std::set<size_t> written = lower_program(interpreter, state);
  // Which weights are state shows only at the end, and by then they have been used as constants.
  // So first all that is written becomes an input, and then only what proves to be state.
  if (options.expose_state != false && round < 2 && written != state)
    return lower(program, options, registry, opset, written, round + 1);
  remove_dead_nodes(model);
  interpreter.failures.report();
  for (const Plugin* plugin : registry.asked()) {
    if (lowering.winners.contains(plugin)) continue;
    report.diagnostics.push_back(warning(
        "unused-plugin", "plugin '" + plugin->name() + "' was asked for, but matched nothing",
        "'opweave explain' shows which of its rows declined, and why"));
  }
  return conversion;
}

void suggest_opsets(const torch::Program& program, const Options& options, Registry& registry,
                    Report& report) {
  std::vector<Diagnostic*> open;
  for (Diagnostic& each : report.diagnostics) {
    const bool was_tried = each.step && (!report.steps[*each.step].attempts.empty());
    if (each.severity == Diagnostic::Severity::error && was_tried) open.push_back(&each);
  }
  const auto cured_at = [&](int opset) {
    std::set<std::string> failed;
    for (const Step& step : lower(program, options, registry, opset).report.steps) {
      if (step.outcome == Step::Outcome::failed) failed.insert(step.name);
    }
    return [&report, failed = std::move(failed)](const Diagnostic* each) {
      return !failed.contains(report.steps[*each->step].name);
    };
  };
  const int highest = registry.target().opset.value_or(newest_opset);
  if (open.empty() || report.opset >= highest) return;
  std::erase_if(open, std::not_fn(cured_at(highest)));
  for (int opset = report.opset + 1; opset <= highest && !open.empty(); ++opset) {
    const auto is_cured = cured_at(opset);
    std::erase_if(open, [&](Diagnostic* each) {
      if (is_cured(each))
        each->help =
            fmt::format("the lowest opset that would work is {0}: pass --opset {0}", opset);
      return is_cured(each);
    });
  }
}

void finish(Conversion& conversion, const Options& options, const Target& target) {
  auto& [model, report] = conversion;
  if (options.optimize) {
    fold_weights(model);
    fold_batch_norms(model);
  }
  apply_workarounds(model, target);
  if (target.narrows_int64) narrow_int64(model, target, report);
  for (const Diagnostic& each : report.diagnostics) {
    if (each.code == "assumption")
      model.metadata.emplace_back(fmt::format("opweave.assumption.{}", model.metadata.size()),
                                  each.message);
  }
  assign_names(model, report);
  settle_versions(model);
  check_model(model, target, report);
  if (options.function_modules.empty() || report.has_errors()) return;
  extract_functions(model, options.function_modules, report);
  settle_versions(model);
}

Conversion convert_with(Registry& registry, const torch::Program& program, const Options& options) {
  Conversion conversion;
  try {
    conversion = lower(program, options, registry, choose_opset(options, registry));
    if (conversion.report.has_errors()) {
      suggest_opsets(program, options, registry, conversion.report);
    } else {
      finish(conversion, options, registry.target());
    }
  } catch (const std::overflow_error& error) {
    throw Error(std::string("the program's sizes make no sense: ") + error.what());
  }
  warn_of_merged_inputs(program, conversion.report);
  std::vector<Diagnostic>& diagnostics = conversion.report.diagnostics;
  for (const std::string& message : registry.warnings())
    diagnostics.insert(diagnostics.begin(), warning("faulty-plugin", message));
  return conversion;
}

}  // namespace

Conversion convert(const torch::Program& program, const Options& options) {
  Registry registry(options, program.signatures);
  return convert_with(registry, program, options);
}

ConvertedArchive convert_archive(const std::filesystem::path& path, const std::string& model,
                                 const Options& options) {
  // An archive holds no signatures, so the registry need not wait for it.
  auto loading =
      std::async(std::launch::async, [&] { return std::make_unique<Registry>(options); });
  ConvertedArchive result{.program = read_archive(path, model)};
  const std::unique_ptr<Registry> registry = loading.get();
  check_recorded_calls(result.program, *registry);
  result.conversion = convert_with(*registry, result.program, options);
  return result;
}

std::vector<std::string> module_class_patterns(const Options& options) {
  const Registry registry(options);
  std::vector<std::string> patterns;
  for (const Row* row : registry.modules()) patterns.push_back(row->module_class);
  return patterns;
}

}  // namespace opweave::core
