// From a program, or a session's draft, to a model that can be written.
#pragma once

#include "core/diagnostics/report.hpp"
#include "core/graph/model.hpp"
#include "core/graph/program.hpp"
#include "core/session/options.hpp"

namespace opweave::core {

class Registry;
struct Draft;

struct Conversion {
  /// Not to be written if the report has errors.
  Model model = {};
  Report report = {};
};

/// Throws Error for faulty options or plugins. A program that cannot be converted gives a report
/// with errors. May run on several threads at once.
Conversion convert(const torch::Program& program, const Options& options);

struct ConvertedArchive {
  torch::Program program;
  Conversion conversion = {};
};

/// As `read_archive`, then `convert`; but the plugins load while the archive is read.
ConvertedArchive convert_archive(const std::filesystem::path& path, const std::string& model,
                                 const Options& options);

/// What comes before a Session of one's own, and after it.
int choose_opset(const Options& options, const Registry& registry);
Conversion complete(Draft draft, const Options& options, Registry& registry);

/// The `class` of every module row that these options turn on.
std::vector<std::string> module_class_patterns(const Options& options);

}  // namespace opweave::core
