// Running totals in a logarithmic number of steps.
#pragma once

#include "tensors.hpp"

namespace opweave::compat {

/// Combines each row of `rows` with all earlier ones; with `keys`, only with the run of earlier
/// rows that have its key. `combine` is an associative ONNX op.
Value scan_rows(Value rows, Op combine, Value keys = none);

}  // namespace opweave::compat
