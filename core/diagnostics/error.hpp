// The two ways in which the core gives up.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

namespace opweave::core {

/// Bad usage, a faulty file or plugin, or a failed write. It ends the run.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, const std::string& help = {})
      : std::runtime_error(help.empty() ? message : message + "\n  help: " + help) {}
};

/// One way of translating an op does not work. The next candidate gets its turn.
class Declined : public std::runtime_error {
 public:
  explicit Declined(const std::string& reason, std::string help = {})
      : std::runtime_error(reason), help_(std::move(help)) {}
  const std::string& help() const { return help_; }

 private:
  std::string help_;
};

/// Runs `work`, and gives the reason if it declined. Arithmetic on sizes may overflow anywhere, and
/// that declines too.
template <class Work>
std::optional<Declined> catch_decline(const Work& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Declined& declined) {
    return declined;
  } catch (const std::overflow_error& error) {
    return Declined(error.what());
  }
}

}  // namespace opweave::core
