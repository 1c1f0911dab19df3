// Taking text apart and matching it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opweave::core {

std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trim(std::string_view text);
/// The int64 that all of `text` spells in decimal.
std::optional<int64_t> parse_integer(std::string_view text);

/// Whether `text` fits a shell pattern.
bool matches_glob(const std::string& pattern, const std::string& text);

/// "; did you mean 'self'?" if one of `known` is a near miss of `given`, and else nothing.
std::string suggestion(std::string_view given, const std::vector<std::string>& known);

/// With control characters replaced, so that names from a model cannot steer a terminal.
std::string printable(std::string text);

}  // namespace opweave::core
