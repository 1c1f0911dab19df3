// `convert`, `check` and `explain`.
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/scope/scope_exit.hpp>
#include <chrono>
#include <set>

#include "core/cli/commands.hpp"
#include "core/diagnostics/error.hpp"
#include "core/diagnostics/report.hpp"
#include "core/system/files.hpp"
#include "core/system/process.hpp"

namespace opweave::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using core::Step;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::string counted(size_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_bytes(uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size < 1e6) return fmt::format("{:.1f} kB", size / 1e3);
  return size < 1e9 ? fmt::format("{:.1f} MB", size / 1e6) : fmt::format("{:.2f} GB", size / 1e9);
}

void check_destinations(const ConvertRequest& request) {
  std::vector<fs::path> written = {request.report};
  if (request.mode == ConvertRequest::Mode::convert)
    written.insert(written.end(), {request.output, request.output.string() + ".data"});
  for (const fs::path& path : written) {
    if (std::error_code ignored; fs::equivalent(path, request.archive, ignored)) {
      throw core::Error(fmt::format("writing '{}' would replace the input", path.string()),
                        "choose another name with -o");
    }
  }
  if (request.report.empty()) return;
  if (!core::is_stream(request.output) &&
      fs::weakly_canonical(request.report) == fs::weakly_canonical(request.output))
    throw core::Error("the report and the model have one name");
  core::format_report({}, request.report.extension().string());
}

core::Written write(const core::Model& model, const ConvertRequest& request) {
  constexpr int width = 30;
  // A stream leaves nothing to clean up, and may keep the writer waiting for ever.
  std::optional<core::SignalDeferral> deferral;
  if (!core::is_stream(request.output)) deferral.emplace();
  const Clock::time_point start = Clock::now();
  const bool is_terminal = core::is_terminal(stderr);
  const auto progress = [&](uint64_t written, uint64_t total) {
    if (core::SignalDeferral::has_caught()) throw core::Error("interrupted");
    if (!is_terminal || seconds_since(start) < 0.25) return;
    const auto filled = written * width / std::max<uint64_t>(total, 1);
    fmt::print(stderr, "\r[{:#<{}}{:<{}}] {} of {}\x1b[K", "", filled, "", width - filled,
               format_bytes(written), format_bytes(total));
  };
  const boost::scope::scope_exit clear_line([] { std::fputs("\r\x1b[K", stderr); }, is_terminal);
  return core::write_model(model, request.output, {request.external_data, progress});
}

/// The uses of an op that went the same way, in the order in which they first occur.
class Explanation {
 public:
  void add(const std::string& op, const std::string& outcome, const Step* step,
           const std::vector<core::Attempt>& attempts, const std::vector<std::string>& nodes = {}) {
    std::string text = ": " + outcome;
    for (const core::Attempt& attempt : attempts) {
      text += fmt::format("\n  plugin '{}' ({}) {}", attempt.plugin, attempt.row,
                          attempt.reason.empty() ? "won" : "declined: " + attempt.reason);
    }
    const auto [entry, is_new] = positions_.emplace(op + text, groups_.size());
    if (!nodes.empty()) text += fmt::format(": {}", fmt::join(nodes, ", "));
    if (is_new) groups_.push_back({op, step != nullptr ? step->location() : "", std::move(text)});
    ++groups_[entry->second].count;
  }

  void print() const {
    for (const auto& [op, location, text, count] : groups_) {
      say(stdout, fmt::format("{} ({}{}){}\n", op, counted(count, "use"),
                              location.empty() ? "" : ", first at " + location, text));
    }
  }

 private:
  struct Group {
    std::string op, location, text;
    size_t count = 0;
  };

  std::vector<Group> groups_;
  std::map<std::string, size_t> positions_;
};

void explain(const core::Report& report) {
  Explanation explanation;
  for (const Step& step : report.steps)
    explanation.add(step.op, core::outcome_name(step.outcome), &step, step.attempts);
  for (const core::Rewrite& each : report.rewrites) {
    const char* verb = each.attempts.back().reason.empty() ? "replaced by " : "kept by ";
    explanation.add(each.op, each.stage.empty() ? "rewritten to fit" : verb + each.stage,
                    report.find_step(each.step), each.attempts, each.nodes);
  }
  explanation.print();
}

std::string pass_summary(const core::Report& report) {
  const auto parts = core::mapped(report.passes, [](const core::PassRun& each) {
    return fmt::format("{} ({}{})", each.name, each.is_lossy ? "lossy, " : "",
                       counted(each.count, "node"));
  });
  return parts.empty() ? "" : fmt::format("; ran {}", fmt::join(parts, ", "));
}

std::string fallback_summary(const core::Report& report) {
  std::map<std::string, size_t> counts;
  for (const Step& step : report.steps) {
    if (step.outcome == Step::Outcome::fell_back) ++counts[step.op];
  }
  std::vector<std::string> parts;
  for (const auto& [op, count] : counts)
    parts.push_back(count == 1 ? op : fmt::format("{} ({} times)", op, count));
  return parts.empty() ? "" : fmt::format("; fell back to ATen: {}", fmt::join(parts, ", "));
}

/// The warnings above it spell out each one.
std::string caveat_summary(const core::Report& report) {
  std::string text;
  for (const auto& [code, noun] :
       {std::pair{"assumption", "assumption"}, {"kept-state", "state tensor"}}) {
    std::set<std::string> messages;
    for (const core::Diagnostic& each : report.diagnostics) {
      if (each.code == code) messages.insert(each.message);
    }
    if (!messages.empty()) text += "; " + counted(messages.size(), noun);
  }
  return text.empty() ? text : text + " (see the warnings)";
}

}  // namespace

int convert(ConvertRequest request) {
  const Clock::time_point start = Clock::now();
  if (request.output.empty()) request.output = fs::path(request.archive).replace_extension(".onnx");
  if (request.output == "-") request.output = "/dev/stdout";
  const bool takes_stdout =
      request.mode == ConvertRequest::Mode::convert && core::is_standard_output(request.output);
  if (takes_stdout && core::is_terminal(stdout))
    throw core::Error("a model is not written to a terminal", "pipe or redirect the output");
  check_destinations(request);
  // Static, so that it is never freed; see `main`.
  static const core::ConvertedArchive converted =
      core::convert_archive(request.archive, request.model, request.options);
  const auto& [model, report] = converted.conversion;

  if (request.mode == ConvertRequest::Mode::explain) explain(report);
  say(stderr, report.format_diagnostics());
  if (!request.report.empty())
    core::write_text_file(request.report,
                          core::format_report(report, request.report.extension(), request.archive));
  if (report.has_errors()) {
    const auto errors = std::ranges::count(report.diagnostics, core::Diagnostic::Severity::error,
                                           &core::Diagnostic::severity);
    say(stderr, fmt::format("{} cannot be converted: {}\n", request.archive.string(),
                            counted(errors, "error")));
    return cannot_convert;
  }
  size_t nodes = 0;
  core::for_each_graph(model.graph, [&](const core::Graph& graph) { nodes += graph.nodes.size(); });
  std::string summary = fmt::format("{} can be converted: opset {}, {}", request.archive.string(),
                                    model.opset, counted(nodes, "node"));
  if (request.mode == ConvertRequest::Mode::convert) {
    const core::Written written = write(model, request);
    summary = fmt::format(
        "wrote {}{}: opset {}, {}, {}, in {:.2f} s", request.output.string(),
        written.data_path.empty() ? "" : " and " + written.data_path.filename().string(),
        model.opset, counted(nodes, "node"), format_bytes(written.bytes), seconds_since(start));
  }
  say(takes_stdout ? stderr : stdout,
      summary + pass_summary(report) + caveat_summary(report) + fallback_summary(report) + "\n");
  return done;
}

}  // namespace opweave::cli
