#include "core/diagnostics/report_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/diagnostics/error.hpp"
#include "core/diagnostics/json_text.hpp"

namespace opweave::core {
namespace {

using Object = JsonText::Object;
using Array = JsonText::Array;

std::string file_uri(const std::string& path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char c : path) {
    const bool is_plain =
        std::isalnum(c) != 0 ||
        std::string_view("/._-~").find(static_cast<char>(c)) != std::string_view::npos;
    uri += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return uri;
}

JsonText sarif_result(const Report& report, const Diagnostic& diagnostic) {
  std::string text = diagnostic.message;
  for (const std::string& detail : diagnostic.details) text += "\n" + detail;
  if (!diagnostic.help.empty()) text += "\nhelp: " + diagnostic.help;
  Object result{{"ruleId", diagnostic.code},
                {"level", severity_name(diagnostic.severity)},
                {"message", Object{{"text", text}}}};
  const auto source =
      diagnostic.step ? find_source_line(report.steps[*diagnostic.step].stack_trace) : std::nullopt;
  if (source) {
    const Object place{{"artifactLocation", Object{{"uri", file_uri(source->file)}}},
                       {"region", Object{{"startLine", std::max(source->line, 1)}}}};
    result.emplace_back("locations", Array{JsonText(Object{{"physicalLocation", place}})});
  }
  return result;
}

std::vector<Diagnostic> with_fallbacks(const Report& report) {
  std::vector<Diagnostic> all = report.diagnostics;
  for (uint32_t i = 0; i < report.steps.size(); ++i) {
    if (report.steps[i].outcome != Step::Outcome::fell_back) continue;
    all.push_back(
        {Diagnostic::Severity::note, "fallback", report.steps[i].op + " fell back to ATen", i});
  }
  return all;
}

JsonText sarif(const Report& report) {
  Array results;
  Array rules;
  std::set<std::string> codes;
  for (const Diagnostic& diagnostic : with_fallbacks(report)) {
    results.push_back(sarif_result(report, diagnostic));
    if (codes.insert(diagnostic.code).second) rules.emplace_back(Object{{"id", diagnostic.code}});
  }
  const Object driver{{"name", "opweave"}, {"version", OPWEAVE_VERSION}, {"rules", rules}};
  return Object{
      {"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
      {"version", "2.1.0"},
      {"runs",
       Array{JsonText(Object{{"tool", Object{{"driver", driver}}}, {"results", results}})}}};
}

Object whereabouts(const Step& step) {
  Object members{{"op", step.op}, {"name", step.name}};
  if (const auto modules = parse_module_stack(step.module_stack); !modules.empty())
    members.emplace_back("module", modules.back().path);
  if (const auto source = find_source_line(step.stack_trace))
    members.insert(members.end(), {{"file", source->file}, {"line", source->line}});
  return members;
}

JsonText plain(const Report& report) {
  Array diagnostics;
  for (const Diagnostic& each : report.diagnostics) {
    Object members = each.step ? whereabouts(report.steps[*each.step]) : Object{};
    members.insert(members.begin(), {{"severity", severity_name(each.severity)},
                                     {"code", each.code},
                                     {"message", each.message},
                                     {"details", Array(each.details.begin(), each.details.end())},
                                     {"help", each.help}});
    diagnostics.emplace_back(members);
  }
  Array ops;
  for (const Step& step : report.steps) {
    Array attempts;
    for (const Attempt& attempt : step.attempts) {
      Object members{{"plugin", attempt.plugin}, {"row", attempt.row}};
      if (!attempt.reason.empty()) members.emplace_back("declined", attempt.reason);
      attempts.emplace_back(members);
    }
    Object members = whereabouts(step);
    members.insert(members.end(),
                   {{"outcome", outcome_name(step.outcome)}, {"attempts", attempts}});
    ops.emplace_back(members);
  }
  return Object{{"format", 1},
                {"opweave", OPWEAVE_VERSION},
                {"opset", report.opset},
                {"diagnostics", diagnostics},
                {"ops", ops}};
}

}  // namespace

std::string format_report(const Report& report, std::string extension) {
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  if (extension == ".sarif") return sarif(report).dump() + "\n";
  if (extension == ".json") return plain(report).dump() + "\n";
  if (extension == ".html") return format_html(report);
  throw Error("a report's name must end in .sarif, .json or .html, not in '" + extension + "'");
}

}  // namespace opweave::core
