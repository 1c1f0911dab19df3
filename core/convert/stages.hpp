// What is done to a draft before it is finished: folding, passes, and fitting.
#pragma once

#include "core/session/session.hpp"

namespace opweave::core {

/// What does not fit the opset or the target goes into the report. Throws Error for a faulty pass.
void fold_and_fit(Draft& draft, const Options& options, Registry& registry);

}  // namespace opweave::core
