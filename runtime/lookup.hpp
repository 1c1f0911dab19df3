// Asks libtorch for an op's signature.
#pragma once

#include <optional>
#include <string>

namespace opweave::runtime {

/// As `op._schema` prints it; nothing if no such op is registered in this process.
std::optional<std::string> find_signature(const std::string& name, const std::string& overload);

}  // namespace opweave::runtime
