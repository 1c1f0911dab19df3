// What `std::ranges::to` will do in C++23.
#pragma once

#include <functional>
#include <vector>

namespace opweave::core {

/// A vector of what `change` gives for each item, in order.
template <class Items, class Change>
auto mapped(const Items& items, const Change& change) {
  std::vector<std::decay_t<decltype(std::invoke(change, *items.begin()))>> results;
  results.reserve(items.size());
  for (const auto& item : items) results.push_back(std::invoke(change, item));
  return results;
}

}  // namespace opweave::core
