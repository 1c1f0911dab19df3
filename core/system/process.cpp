#include "core/system/process.hpp"

#include <unistd.h>

#include <csignal>

namespace opweave::core {
namespace {

volatile std::sig_atomic_t caught_signal = 0;

void handle_endings(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // What the caller ignores, as nohup does, stays ignored.
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

std::string_view environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never set any
  return value != nullptr ? value : "";
}

std::filesystem::path program_path() { return std::filesystem::canonical("/proc/self/exe"); }
bool is_terminal(std::FILE* stream) { return ::isatty(::fileno(stream)) != 0; }
void survive_file_size_limit() { std::signal(SIGXFSZ, SIG_IGN); }

SignalDeferral::SignalDeferral() {
  handle_endings([](int signal) { caught_signal = signal; });
}

SignalDeferral::~SignalDeferral() {
  handle_endings(SIG_DFL);
  if (has_caught()) std::raise(caught_signal);
}

bool SignalDeferral::has_caught() { return caught_signal != 0; }

}  // namespace opweave::core
