// Changes to the finished graph that steer it around a runtime's faults. A target asks for them by
// name. They are for faults that depend on a node's neighbours; `avoid` serves a node alone.
#pragma once

#include "core/graph/model.hpp"
#include "core/registry/manifest.hpp"

namespace opweave::core {

/// Applies those that the target asks for. Each is left out if the target does not allow the nodes
/// that it adds.
void apply_workarounds(Model& model, const Target& target);

/// Puts a node that copies its input between those that ONNX Runtime would merge wrongly.
void prevent_false_fusions(Model& model, const Target& target);

/// Makes empty results by other nodes than those that broadcast, which the runtime would remove.
void respell_empty_results(Model& model, const Target& target);

/// Spells out each Sigmoid whose smallest values matter, since the kernel rounds those to zero.
void refine_small_sigmoids(Model& model, const Target& target);

/// Takes the mean off before each LayerNormalization whose input may have a large one.
void centre_offset_norms(Model& model, const Target& target);

bool is_among(const Node& node, std::initializer_list<std::string_view> ops);

/// A constant of these ints, or an empty one.
TensorId add_constant(Model& model, DType dtype, const std::vector<int64_t>& shape,
                      std::span<const int64_t> values = {});

/// The value of a constant of one element.
std::optional<double> lone_constant(const Model& model, TensorId id);

}  // namespace opweave::core
