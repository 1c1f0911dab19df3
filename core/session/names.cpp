// The names that the user gives to inputs and outputs.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/session/boundary.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {

void rename(std::vector<std::string>& names, const std::vector<std::string>& given,
            const char* what) {
  if (given.size() > names.size())
    throw Error(fmt::format("{} {} names are given, but the model has {}", given.size(), what,
                            names.size()));
  std::set<std::string_view> seen;
  for (const std::string& name : given) {
    if (name.empty()) throw Error(fmt::format("an {} name is empty", what));
    if (!seen.insert(name).second)
      throw Error(fmt::format("the {} name '{}' is given twice", what, name));
  }
  std::ranges::copy(given, names.begin());
}

size_t find_position(const std::string& given, const std::vector<std::string>& names,
                     const char* what) {
  if (const auto found = std::ranges::find(names, given); found != names.end())
    return found - names.begin();
  const std::optional<int64_t> number = parse_integer(given);
  if (number && static_cast<size_t>(*number) < names.size()) return *number;
  throw Error(fmt::format("the model has no {0} '{1}'; its {0}s are {2}", what, given,
                          fmt::join(names, ", ")));
}

}  // namespace opweave::core
