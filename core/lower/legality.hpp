// Whether a node can stand in the model: in its opset, and on its target.
#pragma once

#include "core/lower/lowering.hpp"

namespace opweave::core {

/// Respells a node of opset 26 for the opset being written, where that takes no more than dropping
/// or adding default attributes. Gives the reason if it cannot pass.
std::optional<std::string> fit_to_opset(Lowering& lowering, Node& node,
                                        const std::vector<Type>& outputs);

/// Why a node that is spelled for `schema` cannot pass, if it cannot.
std::optional<std::string> find_obstacle(Lowering& lowering, const OnnxSchema& schema,
                                         const Node& node, const std::vector<Type>& outputs);

/// Whether the target would rather have the node rewritten.
bool is_avoided(Lowering& lowering, const Node& node, const std::vector<Type>& outputs);

/// A node of opset 26 as the rows for its op see it.
Call call_of(Lowering& lowering, const Node& node);

}  // namespace opweave::core
