// What only TorchScript has: its built-ins on containers, and its spelling of branches and loops.
#pragma once

#include "core/session/session.hpp"

namespace opweave::core::script {

/// Whether it is a `prim::` op, or one that is given a container.
bool takes(const Operation& operation);

using Block = std::function<Operands(const Operands&)>;
/// `blocks` stand for the op's last arguments.
Operand run(Session& session, const Operation& operation, const std::vector<Block>& blocks);

}  // namespace opweave::core::script
