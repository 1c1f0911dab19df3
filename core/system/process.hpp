// The running process: its surroundings and its signals.
#pragma once

#include <cstdio>
#include <filesystem>

namespace opweave::core {

/// Empty if it is not set.
std::string_view environment_variable(const char* name);
std::filesystem::path program_path();
bool is_terminal(std::FILE* stream);

/// Makes passing the limit on file sizes a failed write like any other.
void survive_file_size_limit();

/// While it lives, the signals that ask a process to end wait, so that it can clean up.
class SignalDeferral {
 public:
  SignalDeferral();
  SignalDeferral(const SignalDeferral&) = delete;
  SignalDeferral& operator=(const SignalDeferral&) = delete;
  ~SignalDeferral();

  static bool has_caught();
};

}  // namespace opweave::core
