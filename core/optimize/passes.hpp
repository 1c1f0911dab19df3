// Passes over the whole graph, each linear in its size.
#pragma once

#include "core/graph/model.hpp"

namespace opweave::core {

/// A node of this op, which has no outputs, says that its second input equals its first.
inline constexpr std::string_view supersession_domain = "opweave", supersession_op = "supersede";

/// After each such node, uses the second tensor in the place of the first.
void move_superseded_uses(Model& model);

/// It moves superseded uses first.
void remove_dead_nodes(Model& model);

/// Moves each Transpose and Reshape that only one arm of an If needs into that arm.
void sink_into_arms(Model& model);

/// Makes initializers of what depends on weights alone, where that makes no larger file. Views and
/// casts are applied as the weight is written, and keep its name.
void fold_weights(Model& model);

/// Merges batch norms into the weights of the convolutions and linear layers before them. That
/// rounds a weight once more, so 16-bit floats are left alone unless `folds_halves`.
void fold_batch_norms(Model& model, bool folds_halves);

}  // namespace opweave::core
