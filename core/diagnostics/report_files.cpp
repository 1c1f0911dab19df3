// A report as a file for people or for tools.
#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
// Boost.JSON is compiled in here, which saves every start from loading two more libraries.
#include <boost/json/src.hpp>
#include <set>

#include "core/diagnostics/error.hpp"
#include "core/diagnostics/report.hpp"

namespace opweave::core {
namespace {

namespace json = boost::json;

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

/// Code scanning needs a location for each result. What concerns the whole model, or an op without
/// a line, is put at the model's first line; failing that, on its file.
SourceLine location_of(const Report& report, const Diagnostic& diagnostic,
                       const std::string& file) {
  std::optional<SourceLine> source;
  if (diagnostic.step) source = find_source_line(report.steps[*diagnostic.step].stack_trace);
  for (auto step = report.steps.begin(); !source && step != report.steps.end(); ++step)
    source = find_source_line(step->stack_trace);
  return source.value_or(SourceLine{file});
}

json::object text_of(const std::string& text) { return {{"text", text}}; }

json::object sarif_result(const Diagnostic& diagnostic, const SourceLine& source) {
  std::string text = diagnostic.message;
  for (const std::string& detail : diagnostic.details) text += "\n" + detail;
  if (!diagnostic.help.empty()) text += "\nhelp: " + diagnostic.help;
  const json::object place{{"artifactLocation", json::object{{"uri", file_uri(source.file)}}},
                           {"region", json::object{{"startLine", std::max(source.line, 1)}}}};
  return {{"ruleId", diagnostic.code},
          {"level", severity_name(diagnostic.severity)},
          {"message", text_of(text)},
          {"locations", json::array(1, json::object{{"physicalLocation", place}})}};
}

/// Describes a kind of diagnostic by its first case.
json::object sarif_rule(const Diagnostic& first) {
  return {{"id", first.code},
          {"shortDescription", text_of(boost::replace_all_copy(first.code, "-", " "))},
          {"fullDescription", text_of(first.message)},
          {"help", text_of(first.help.empty() ? first.message : first.help)}};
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

json::object sarif(const Report& report, const std::string& model_file) {
  json::array results;
  json::array rules;
  std::set<std::string> codes;
  for (const Diagnostic& each : with_fallbacks(report)) {
    results.push_back(sarif_result(each, location_of(report, each, model_file)));
    if (codes.insert(each.code).second) rules.push_back(sarif_rule(each));
  }
  const json::object driver{{"name", "opweave"}, {"version", OPWEAVE_VERSION}, {"rules", rules}};
  const json::object run{{"tool", json::object{{"driver", driver}}}, {"results", results}};
  return {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
          {"version", "2.1.0"},
          {"runs", json::array(1, run)}};
}

void add_whereabouts(const Step& step, json::object& members) {
  members.insert({{"op", step.op}, {"name", step.name}});
  if (const auto modules = parse_module_stack(step.module_stack); !modules.empty())
    members["module"] = modules.back().path;
  if (const auto source = find_source_line(step.stack_trace))
    members.insert({{"file", source->file}, {"line", source->line}});
}

json::object plain(const Report& report) {
  json::array diagnostics;
  for (const Diagnostic& each : report.diagnostics) {
    json::object members{{"severity", severity_name(each.severity)},
                         {"code", each.code},
                         {"message", each.message},
                         {"details", json::value_from(each.details)},
                         {"help", each.help}};
    if (each.step) add_whereabouts(report.steps[*each.step], members);
    diagnostics.push_back(std::move(members));
  }
  json::array ops;
  for (const Step& step : report.steps) {
    json::array attempts;
    for (const Attempt& attempt : step.attempts) {
      json::object members{{"plugin", attempt.plugin}, {"row", attempt.row}};
      if (!attempt.reason.empty()) members["declined"] = attempt.reason;
      attempts.push_back(std::move(members));
    }
    json::object members;
    add_whereabouts(step, members);
    members.insert({{"outcome", outcome_name(step.outcome)}, {"attempts", std::move(attempts)}});
    ops.push_back(std::move(members));
  }
  json::array passes;
  for (const PassRun& each : report.passes) {
    passes.push_back(
        json::object{{"name", each.name}, {"lossy", each.is_lossy}, {"replaced", each.count}});
  }
  return {{"format", 1},
          {"opweave", OPWEAVE_VERSION},
          {"opset", report.opset},
          {"diagnostics", std::move(diagnostics)},
          {"passes", std::move(passes)},
          {"ops", std::move(ops)}};
}

}  // namespace

std::string format_report(const Report& report, std::string extension,
                          const std::string& model_file) {
  boost::to_lower(extension);
  if (extension == ".sarif") return json::serialize(sarif(report, model_file)) + "\n";
  if (extension == ".json") return json::serialize(plain(report)) + "\n";
  if (extension == ".html") return format_html(report);
  throw Error("a report's name must end in .sarif, .json or .html, not in '" + extension + "'");
}

}  // namespace opweave::core
