// The names that the user gives to inputs and outputs. Both functions throw Error.
#pragma once

#include <string>
#include <vector>

namespace opweave::core {

/// Replaces the first of `names` by those given. `what` is "input" or "output".
void rename(std::vector<std::string>& names, const std::vector<std::string>& given,
            const char* what);
/// The position that `given`, a name or a number, has among `names`.
size_t find_position(const std::string& given, const std::vector<std::string>& names,
                     const char* what);

}  // namespace opweave::core
