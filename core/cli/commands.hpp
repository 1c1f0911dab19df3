// The subcommands. Each returns the exit status, or throws Error for status 2.
#pragma once

#include <fmt/format.h>

#include "core/convert/convert.hpp"
#include "core/text/strings.hpp"
#include "core/write/writer.hpp"

namespace opweave::cli {

inline constexpr int done = 0;
inline constexpr int cannot_convert = 1;
inline constexpr int faulty = 2;

struct ConvertRequest {
  enum class Mode : uint8_t { convert, check, explain };

  Mode mode = Mode::convert;
  std::filesystem::path archive, output, report;
  std::string model;
  core::Options options;
  core::ExternalData external_data = core::ExternalData::automatic;
};

/// Names from a model or a plugin cannot steer the terminal through this.
inline void say(std::FILE* stream, const std::string& text) {
  fmt::print(stream, "{}", core::printable(text));
}

int convert(ConvertRequest request);
int list_ops(const core::Options& options, const std::string& pattern, bool as_json);
int list_plugins(const core::Options& options);
int check_plugin(const core::Options& options, const std::filesystem::path& folder);
int new_plugin(const core::Options& options, const std::filesystem::path& folder);

}  // namespace opweave::cli
