// A call, with where in memory its arguments lie.
#pragma once

#include "core/mutation/store.hpp"

namespace opweave::core {

struct BoundCall {
  Call call = {};
  /// Parallel to the call's arguments.
  Operands operands = {};
  const Registry::Rows* rows = nullptr;
  /// The row that says what the op aliases and writes, if one does.
  const Row* effects = nullptr;
};

/// Puts a result in memory: as a view of an argument, a copy, or what may be either. `position`
/// says which of several it is.
Operand hold_result(Store& store, const BoundCall& bound, const Value& result,
                    std::optional<Layout> layout, std::optional<size_t> position, bool has_failed);

/// Casts the arguments as autocast did to give a result of this dtype.
void apply_autocast(Dispatcher& dispatcher, BoundCall& bound, std::string_view device, DType dtype);

}  // namespace opweave::core
