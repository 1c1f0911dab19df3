// Replaces whole calls of modules by the rows for their classes. A module's ops are lowered like
// any others; then the row's results take the place of its outputs, and what only served those is
// dead.
#pragma once

#include "core/session/boundary.hpp"

namespace opweave::core {

struct ModuleCall {
  ModuleFrame module;
  /// Its input tensors as they were when it was entered.
  Values arguments = {};
  /// Why no row can be used.
  std::optional<Declined> obstacle = {};
};

std::vector<const Row*> rows_for_module(const Registry& registry, const std::string& class_name);
void replace_module(Store& store, const Boundary& boundary, const ModuleCall& call,
                    const Operands& outputs);

}  // namespace opweave::core
