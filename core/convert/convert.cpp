#include "core/convert/convert.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>

#include "core/convert/stages.hpp"
#include "core/finish/finish.hpp"
#include "core/finish/workarounds.hpp"
#include "core/read/archive.hpp"
#include "core/registry/registry.hpp"
#include "core/replay/replay.hpp"

namespace opweave::core {
namespace {

// Which weights are state shows only at the end, and by then they have been used as constants. So
// next all that is written becomes an input, and last only what proves to be state.
Draft make_draft(const torch::Program& program, const Options& options, Registry& registry,
                 int opset) {
  StateNames state;
  for (int round = 0;; ++round) {
    Session session(options, registry, opset, state);
    Draft draft = replay(program, options, session);
    if (draft.state == state || round == 2) return draft;
    state = draft.state;
  }
}

// Tries whether fixed sizes or a higher opset would cure what has failed.
void suggest_remedies(const torch::Program& program, const Options& options, Registry& registry,
                      Report& report) {
  std::vector<Diagnostic*> open;
  for (Diagnostic& each : report.diagnostics) {
    const bool was_tried = each.step && (!report.steps[*each.step].attempts.empty() ||
                                         each.code == "unsupported-control");
    if (each.severity == Diagnostic::Severity::error && was_tried && each.code != "target")
      open.push_back(&each);
  }
  const auto cured_with = [&](const Options& other, int opset) {
    std::set<std::string> failed;
    Draft draft = make_draft(program, other, registry, opset);
    if (registry.target().restricts_nodes()) fold_and_fit(draft, other, registry);
    for (const Step& step : draft.report.steps) {
      if (step.outcome == Step::Outcome::failed) failed.insert(step.name);
    }
    return [&report, failed = std::move(failed)](const Diagnostic* each) {
      return !failed.contains(report.steps[*each->step].name);
    };
  };
  if (open.empty()) return;
  Options fixed = options;
  fixed.fixes_all_axes = true;
  const auto is_cured_by_sizes = cured_with(fixed, report.opset);
  for (Diagnostic* each : open) {
    if (is_cured_by_sizes(each))
      each->remedies.insert(each->remedies.begin(), {Remedy::Code::fix_axis});
  }
  const int highest = registry.target().opset.value_or(draft_opset);
  if (report.opset >= highest) return;
  std::erase_if(open, std::not_fn(cured_with(options, highest)));
  for (int opset = report.opset + 1; opset <= highest && !open.empty(); ++opset) {
    const auto is_cured = cured_with(options, opset);
    for (Diagnostic* each : open) {
      if (is_cured(each))
        std::tie(each->help, each->remedies, each->breaks_rule) =
            std::tuple("", std::vector{Remedy{Remedy::Code::opset, opset}}, false);
    }
    std::erase_if(open, is_cured);
  }
}

// Given one tensor as the example for two inputs, PyTorch makes every op read the last of them. So
// this warns of each input that the program never reads, while it reads a later one of its type.
void warn_of_merged_inputs(const torch::Program& program, Report& report) {
  std::vector<bool> is_read(program.variables.size());
  torch::mark_used(program.graph, is_read);

  std::map<std::pair<DType, Shape>, std::vector<std::string>> unread;
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    const torch::Input& input = program.inputs[i];
    const auto* id = std::get_if<torch::VariableId>(&program.graph.inputs[i].value);
    if (input.role != torch::Input::Role::user || id == nullptr) continue;
    const Type& type = program[*id].type;
    if (!type.shape) continue;
    std::vector<std::string>& alike = unread[{type.dtype, *type.shape}];
    if (!is_read[static_cast<size_t>(*id)]) {
      alike.push_back(input.name);
      continue;
    }
    for (const std::string& name : alike) {
      report.diagnostics.push_back(
          {.severity = Diagnostic::Severity::warning,
           .code = "unread-input",
           .message = fmt::format("the program never reads its input '{}'", name),
           .help = fmt::format("if one tensor was the example for both '{}' and '{}', PyTorch has "
                               "merged them: export again with a clone for each",
                               name, input.name)});
    }
    alike.clear();
  }
}

void finish(Model& model, Report& report, const Options& options, const Target& target) {
  apply_workarounds(model, target);
  if (target.narrows_int64) narrow_int64(model, target, report);
  for (const Diagnostic& each : report.diagnostics) {
    if (each.code == "assumption")
      model.metadata.emplace_back(fmt::format("opweave.assumption.{}", model.metadata.size()),
                                  each.message);
  }
  if (!report.passes.empty()) {
    model.metadata.emplace_back(
        "opweave.passes", fmt::to_string(fmt::join(mapped(report.passes, &PassRun::name), " ")));
  }
  assign_names(model, report);
  settle_versions(model);
  check_model(model, target, report);
  if (options.function_modules.empty() || report.has_errors()) return;
  extract_functions(model, options.function_modules, report);
  settle_versions(model);
}

Conversion conclude(Draft draft, const Options& options, Registry& registry) {
  Report& report = draft.report;
  if (!report.has_errors()) finish(draft.model, report, options, registry.target());
  for (const std::string& message : registry.warnings())
    report.diagnostics.insert(report.diagnostics.begin(),
                              {Diagnostic::Severity::warning, "faulty-plugin", message});
  report.word_remedies(options.wording);
  return {std::move(draft.model), std::move(report)};
}

Conversion convert_with(Registry& registry, const torch::Program& program, const Options& options) {
  try {
    Draft draft = make_draft(program, options, registry, choose_opset(options, registry));
    fold_and_fit(draft, options, registry);
    if (draft.report.has_errors()) suggest_remedies(program, options, registry, draft.report);
    Conversion conversion = conclude(std::move(draft), options, registry);
    warn_of_merged_inputs(program, conversion.report);
    return conversion;
  } catch (const std::overflow_error& error) {
    throw Error(std::string("the program's sizes make no sense: ") + error.what());
  }
}

}  // namespace

int choose_opset(const Options& options, const Registry& registry) {
  const Target& target = registry.target();
  int opset = options.opset.value_or(target.opset.value_or(registry.defaults().opset));
  if (opset < oldest_opset || opset > highest_opset) {
    throw Error(fmt::format("opset {} cannot be written; choose one from {} to {}", opset,
                            oldest_opset, highest_opset));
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

Conversion complete(Draft draft, const Options& options, Registry& registry) {
  fold_and_fit(draft, options, registry);
  return conclude(std::move(draft), options, registry);
}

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
  return mapped(Registry(options).modules(), &Row::module_class);
}

}  // namespace opweave::core
