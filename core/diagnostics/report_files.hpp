// A report as a file for people or for tools.
#pragma once

#include "core/diagnostics/report.hpp"

namespace opweave::core {

/// `extension` is ".sarif", ".json" or ".html", in any letter case. Throws Error for any other.
/// `model_file` stands for the source code where a program has no record of it.
std::string format_report(const Report& report, std::string extension,
                          const std::string& model_file = "model");

/// One page that needs no other file, with the model's modules as a tree.
std::string format_html(const Report& report);

}  // namespace opweave::core
