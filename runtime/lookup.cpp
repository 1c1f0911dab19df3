// The stable C interface reads its stack by an op's signature, but does not tell that signature,
// and a guess would corrupt memory. So this file alone uses libtorch's C++ interface. It takes the
// signature as text, which depends on the layout of none of libtorch's classes but the handle.
#include "runtime/lookup.hpp"

#include <ATen/core/dispatch/Dispatcher.h>

namespace opweave::runtime {

std::optional<std::string> find_signature(const std::string& name, const std::string& overload) {
  const auto op = c10::Dispatcher::singleton().findSchema({name, overload});
  if (!op) return std::nullopt;
  const std::string state = op->dumpState();
  constexpr std::string_view label = "schema: ";
  const size_t start = state.find(label) + label.size();
  return state.substr(start, state.find('\n', start) - start);
}

}  // namespace opweave::runtime
