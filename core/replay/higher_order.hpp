// PyTorch's ops that take pieces of the program, or another op.
#pragma once

#include "core/script/script.hpp"

namespace opweave::core {

/// Runs `cond`, `switch`, `while_loop`, `scan` or `map`; gives nothing for any other op. `blocks`
/// stand for its graphs, in order.
std::optional<Operand> run_control_flow(Session& session, const Operation& operation,
                                        const std::vector<script::Block>& blocks);

/// Runs `auto_functionalized`: a writing op on copies, which are its last results.
std::optional<Operand> run_functionalized(Session& session, const Operation& operation);

}  // namespace opweave::core
