// The indices of the gather and scatter nodes, as positions along one flat axis.
#pragma once

#include "tensors.hpp"

namespace opweave::compat {

/// For GatherElements and ScatterElements: the element of `data` that each index names.
Value flat_element_indices(Value data, Value indices, Axis axis);

/// For GatherND and ScatterND: `data` with its indexed axes joined, and the rows that are named.
struct Rows {
  Value table;
  Value indices;
};
Rows flat_rows(Value data, Value indices, int64_t batch_axes = 0);

}  // namespace opweave::compat
