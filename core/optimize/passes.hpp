// Passes over the whole graph, each linear in its size.
#pragma once

#include "core/graph/model.hpp"

namespace opweave::core {

void remove_dead_nodes(Model& model);

}  // namespace opweave::core
