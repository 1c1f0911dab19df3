// The on and off switches of fake-quantising modules.
#pragma once

#include <opweave/plugin.hpp>

namespace opweave {

/// Reads a switch, which is a tensor of one element.
inline bool switched_on(const Context& ctx, const char* name) {
  const Value state = ctx.tensor(name).contents();
  if (state.is_none()) decline("'" + std::string(name) + "' must be known while converting");
  return state[0].to_bool();
}

}  // namespace opweave
