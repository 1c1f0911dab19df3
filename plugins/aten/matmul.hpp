// The product of matrices, as all ops that need one take it.
#pragma once

#include <opweave/plugin.hpp>

namespace opweave::numeric {

/// As torch.matmul, also for complex and empty tensors.
Value matrix_product(Value a, Value b);

}  // namespace opweave::numeric
