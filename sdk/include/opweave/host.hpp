// The C++ layer's link to the host, and how a translation declines.
#pragma once

#include <opweave/plugin.h>

#include <exception>
#include <string>
#include <utility>

namespace opweave {

/// Unwinds a translation that cannot go on. It is caught before it reaches the host.
class Declined : public std::exception {
 public:
  explicit Declined(std::string reason) : reason_(std::move(reason)) {}
  const char* what() const noexcept override { return reason_.c_str(); }

 private:
  std::string reason_;
};

/// Gives up on this op, from any depth. The host adds the op, its source line and its arguments.
[[noreturn]] inline void decline(const std::string& reason) { throw Declined(reason); }

inline void require(bool condition, const char* reason) {
  if (!condition) decline(reason);
}

namespace detail {

// Each library has its own copy of these, as plugins are built with hidden visibility.
inline const opweave_host* host = nullptr;
inline thread_local const opweave_call* call = nullptr;

inline opweave_value checked(opweave_value handle) {
  if (handle == OPWEAVE_FAILED) decline(host->last_error(call));
  return handle;
}

inline opweave_info describe(opweave_value handle) {
  opweave_info info{};
  info.size = sizeof info;
  checked(host->describe(call, handle, &info));
  return info;
}

inline opweave_value literal(opweave_info info) {
  info.size = sizeof info;
  return checked(host->make_literal(call, &info));
}

inline opweave_value integer(int32_t kind, int64_t value) {
  opweave_info info{};
  info.kind = kind;
  info.lowest = info.highest = value;
  return literal(info);
}

}  // namespace detail
}  // namespace opweave
