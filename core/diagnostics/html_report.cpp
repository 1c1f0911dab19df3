// The report as a web page. It has no script, and all text from the model is escaped.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/diagnostics/report.hpp"

namespace opweave::core {
namespace {

constexpr std::string_view head = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>opweave report</title>
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; }
code, pre { font: 13px/1.5 ui-monospace, monospace; }
pre { white-space: pre-wrap; overflow-wrap: anywhere; padding: .75rem; background: #8881; }
details, .op { border-left: 4px solid var(--tone); padding-left: .6rem; margin: .2rem 0; }
details > details, details > .op { margin-left: .8rem; }
summary { cursor: pointer; }
small { opacity: .7; margin-left: .4rem; }
.count { border-radius: 1rem; padding: 0 .5rem; margin-left: .4rem; font-size: 13px; white-space: nowrap;
         color: #fff; background: var(--tone); }
.translated { --tone: #1a7f37; } .fell-back { --tone: #9a6700; }
.failed { --tone: #cf222e; } .dropped { --tone: #6e7781; }
</style></head><body>
)";

constexpr std::array<const char*, 4> css_classes = {"translated", "fell-back", "failed", "dropped"};
constexpr size_t deepest = 100;

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const bool is_markup = c == '&' || c == '<' || c == '>' || c == '"' || c == '\'';
    escaped += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return escaped;
}

struct Module {
  ModuleFrame frame = {};
  std::array<size_t, 4> counts = {};
  /// In the order of the program: each is an op or a module.
  std::vector<std::pair<const Step*, const Module*>> parts = {};
  std::map<std::string, Module> children = {};
};

std::string badges(const std::array<size_t, 4>& counts) {
  std::string html;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] == 0) continue;
    html += fmt::format(R"(<span class="count {}">{} {}</span>)", css_classes[i], counts[i],
                        outcome_name(static_cast<Step::Outcome>(i)));
  }
  return html;
}

void add_op(const Step& step, std::string& html) {
  std::string note = outcome_name(step.outcome);
  if (!step.attempts.empty() && step.attempts.back().reason.empty())
    note += " by " + step.attempts.back().plugin;
  if (const auto source = find_source_line(step.stack_trace)) {
    note += fmt::format(", {}:{}", source->file.substr(source->file.rfind('/') + 1), source->line);
  }
  html +=
      fmt::format("<div class=\"op {}\"><code>{}</code><small>{}</small></div>\n",
                  css_classes[static_cast<size_t>(step.outcome)], escape(step.op), escape(note));
}

void add_module(const Module& module, bool is_root, std::string& html) {
  size_t worst = 0;
  for (const auto outcome : {Step::Outcome::fell_back, Step::Outcome::failed}) {
    if (module.counts[static_cast<size_t>(outcome)] > 0) worst = static_cast<size_t>(outcome);
  }
  const std::string& name = module.frame.class_name;
  html += fmt::format("<details class=\"{}\"{}><summary><b>{}</b><small>{}</small>{}</summary>\n",
                      css_classes[worst], is_root || worst > 0 ? " open" : "",
                      is_root ? "model" : escape(module.frame.path),
                      escape(name.substr(name.rfind('.') + 1)), badges(module.counts));
  for (const auto& [step, child] : module.parts) {
    if (step != nullptr) {
      add_op(*step, html);
    } else {
      add_module(*child, false, html);
    }
  }
  html += "</details>\n";
}

}  // namespace

std::string format_html(const Report& report) {
  Module root;
  for (const Step& step : report.steps) {
    Module* module = &root;
    ++root.counts[static_cast<size_t>(step.outcome)];
    std::vector<ModuleFrame> frames = parse_module_stack(step.module_stack);
    frames.resize(std::min(frames.size(), deepest));
    for (const ModuleFrame& frame : frames) {
      if (frame.path.empty()) {
        root.frame = frame;
        continue;
      }
      const auto [child, is_new] = module->children.emplace(frame.path, Module{frame});
      if (is_new) module->parts.emplace_back(nullptr, &child->second);
      module = &child->second;
      ++module->counts[static_cast<size_t>(step.outcome)];
    }
    module->parts.emplace_back(&step, nullptr);
  }
  std::string html(head);
  html +=
      fmt::format("<h1>{} opset {}</h1>\n",
                  report.has_errors() ? "Cannot be converted to" : "Converted to", report.opset);
  if (!report.diagnostics.empty())
    html += "<h2>Messages</h2>\n<pre>" + escape(report.format_diagnostics()) + "</pre>\n";
  html += "<h2>Modules</h2>\n";
  add_module(root, true, html);
  return html + "<p><small>opweave " OPWEAVE_VERSION "</small></p></body></html>\n";
}

}  // namespace opweave::core
