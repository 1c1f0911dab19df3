#include "core/diagnostics/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <ranges>

#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

// Reads `File "model.py", line 41, in forward`.
std::optional<SourceLine> parse_frame(std::string_view text) {
  constexpr std::string_view opening = "File \"";
  constexpr std::string_view middle = "\", line ";
  const size_t end = text.rfind(middle);
  if (!text.starts_with(opening) || end == std::string_view::npos || end < opening.size())
    return {};
  SourceLine frame{.file = std::string(text.substr(opening.size(), end - opening.size()))};
  std::ranges::replace(frame.file, '\\', '/');
  const std::string_view rest = text.substr(end + middle.size());
  std::from_chars(rest.data(), rest.data() + rest.size(), frame.line);
  if (const size_t in = rest.find(", in "); in != std::string_view::npos) {
    frame.function = rest.substr(in + 5);
  }
  return frame;
}

bool is_in_torch(const SourceLine& frame) {
  return frame.file.find("-packages/torch/") != std::string::npos ||
         frame.file.starts_with("<eval");
}

/// Diagnostics that are printed as one.
struct Block {
  std::string text;
  size_t repeats = 0;
  /// Where else a rule of the target is broken.
  std::vector<std::string> places = {};

  std::string format() const {
    constexpr size_t most_places = 5;
    if (repeats == 0) return text;
    if (places.empty()) return text + fmt::format("  and {} more like it\n", repeats);
    return text + fmt::format("  the same rule stops {} more: {}{}\n", repeats,
                              fmt::join(places | std::views::take(most_places), ", "),
                              places.size() > most_places ? ", and others" : "");
  }
};

}  // namespace

std::optional<SourceLine> find_source_line(std::string_view stack_trace) {
  std::vector<SourceLine> frames;
  for (const std::string_view line : split(stack_trace, '\n')) {
    if (auto frame = parse_frame(trim(line))) {
      frames.push_back(std::move(*frame));
    } else if (!frames.empty() && frames.back().code.empty()) {
      frames.back().code = trim(line);
    }
  }
  if (frames.empty()) return std::nullopt;
  const auto own = std::find_if_not(frames.rbegin(), frames.rend(), is_in_torch);
  return own != frames.rend() ? *own : frames.back();
}

std::vector<ModuleFrame> parse_module_stack(std::string_view module_stack) {
  std::vector<ModuleFrame> frames;
  // torch escapes nothing, so a module's name may hold both separators. An item ends in a class,
  // which has a dot; and its key is a number, or else repeats its path with all its commas.
  size_t start = 0;
  std::vector<size_t> commas;
  bool has_dot = false;
  for (size_t at = 0; at <= module_stack.size(); ++at) {
    const bool is_end = at == module_stack.size();
    const char letter = is_end ? ';' : module_stack[at];
    if (letter == ',') commas.push_back(at);
    has_dot = letter == '.' || (has_dot && letter != ',');
    if (letter != ';' || commas.size() < 2 || !(has_dot || is_end)) continue;
    const auto text = [&](size_t from, size_t to) { return module_stack.substr(from, to - from); };
    size_t middle = commas[(commas.size() - 1) / 2];
    const std::string_view key = text(start, middle);
    const std::string_view path = text(middle + 1, commas.back());
    const bool is_number = std::isdigit(static_cast<unsigned char>(module_stack[start])) != 0;
    if (is_number || !(key.ends_with(path) || key.substr(0, key.rfind('@')).ends_with(path))) {
      if (!is_number && !is_end && module_stack.find(';', start) < at) continue;
      middle = commas[0];
    }
    // torch gives the nodes that it adds itself a module that does not exist.
    if (!text(start, at).starts_with("_empty_nn_module_stack")) {
      frames.push_back({std::string(text(start, middle)),
                        std::string(text(middle + 1, commas.back())),
                        std::string(text(commas.back() + 1, at))});
    }
    start = at + 1;
    commas.clear();
  }
  return frames;
}

std::string Step::location() const {
  const std::optional<SourceLine> source = find_source_line(stack_trace);
  const std::vector<ModuleFrame> modules = parse_module_stack(module_stack);
  std::string text;
  if (source) {
    text = fmt::format("{}:{}", source->file.substr(source->file.rfind('/') + 1), source->line);
    if (!source->function.empty()) text += ", in " + source->function;
  }
  if (!modules.empty() && !modules.back().path.empty()) {
    text += fmt::format("{}module '{}'", text.empty() ? "" : ", ", modules.back().path);
  }
  return text;
}

bool Report::has_errors() const {
  return std::ranges::any_of(diagnostics, [](const Diagnostic& diagnostic) {
    return diagnostic.severity == Diagnostic::Severity::error;
  });
}

void Report::fail(uint32_t step, Diagnostic error) {
  error.step = step < steps.size() ? std::optional(step) : std::nullopt;
  if (error.step) steps[step].outcome = Step::Outcome::failed;
  diagnostics.push_back(std::move(error));
}

void Report::word_remedies(const Remedy::Wording& wording) {
  for (Diagnostic& each : diagnostics) {
    for (const Remedy& remedy : each.remedies) {
      each.help += each.help.empty() ? "" : ", or ";
      each.help +=
          fmt::format(fmt::runtime(wording.at(static_cast<size_t>(remedy.code))), remedy.number);
    }
  }
}

std::string Report::format_diagnostics() const {
  // A layer that is used many times fails many times on one line; say that once.
  std::vector<Block> blocks;
  std::map<std::string, size_t> positions;
  for (const Diagnostic& diagnostic : diagnostics) {
    const Step* step = diagnostic.step ? &steps[*diagnostic.step] : nullptr;
    const auto source = step != nullptr ? find_source_line(step->stack_trace) : std::nullopt;
    std::string body = source && !source->code.empty() ? "  | " + source->code + "\n" : "";
    for (const std::string& detail : diagnostic.details) body += "  " + detail + "\n";
    if (!diagnostic.help.empty()) body += "  help: " + diagnostic.help + "\n";

    const std::string line = source ? fmt::format("{}:{}", source->file, source->line) : "";
    const auto [entry, is_new] = positions.emplace(
        diagnostic.breaks_rule ? diagnostic.help : diagnostic.message + line + body, blocks.size());
    if (is_new) {
      const std::string location = step != nullptr ? step->location() : "";
      blocks.push_back(
          {fmt::format("{}: {}{}\n{}", severity_name(diagnostic.severity), diagnostic.message,
                       location.empty() ? "" : " (" + location + ")", body)});
      continue;
    }
    Block& block = blocks[entry->second];
    ++block.repeats;
    if (!diagnostic.breaks_rule || step == nullptr) continue;
    const std::string place =
        step->op + (source ? " (" + line.substr(line.rfind('/') + 1) + ")" : "");
    if (std::ranges::count(block.places, place) == 0) block.places.push_back(place);
  }
  std::string text;
  for (const Block& block : blocks) text += block.format();
  return printable(text);
}

const char* severity_name(Diagnostic::Severity severity) {
  constexpr const char* names[] = {"note", "warning", "error"};
  return names[static_cast<size_t>(severity)];
}

const char* outcome_name(Step::Outcome outcome) {
  constexpr const char* names[] = {"translated", "fell back", "failed", "dropped"};
  return names[static_cast<size_t>(outcome)];
}

}  // namespace opweave::core
