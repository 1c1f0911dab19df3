// The op without writes that an in-place or `out=` op stands for.
#pragma once

#include "core/registry/registry.hpp"

namespace opweave::core {

struct PureForm {
  const Signature* signature = nullptr;
  /// For each of its parameters, the position of the writing op's, if that has one.
  std::vector<std::optional<size_t>> sources = {};
};

/// Pairs them by their arguments: `pow_.Scalar` is `pow.Tensor_Scalar`. The pure op's results are
/// the new values of the written arguments.
std::optional<PureForm> find_pure_form(Registry& registry, const Signature& writing);

}  // namespace opweave::core
