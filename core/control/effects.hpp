// What an arm or a loop's body leaves behind: its results, and its changes to what was there
// before.
#pragma once

#include "core/control/joined_type.hpp"

namespace opweave::core {

/// Everything that has to cross the boundary of an If or a Loop.
struct Effects {
  std::vector<JoinedType> results = {};
  /// By their serial numbers.
  std::map<size_t, std::pair<ObjectPointer, JoinedType>> objects = {};
  Memory::Changes memory = {};
};

/// What covers both. A thing that only one changes has its present type in the other.
Effects join(Store& store, const Effects& a, const Effects& b);
bool is_equivalent(const Effects& a, const Effects& b);

/// The tensors and sequences that carry these results, and the present state of all that changes.
Values pack(Store& store, const Operands& results, const Effects& effects);
/// Sets that state from such tensors, and gives the results.
Operands unpack(Store& store, const Effects& effects, const std::function<TensorId()>& next);

}  // namespace opweave::core
