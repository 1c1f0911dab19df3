// The rows that are being run, which must not come back to themselves.
#pragma once

#include <algorithm>

#include "core/registry/manifest.hpp"

namespace opweave::core {

struct RunningRow {
  const Row* row;
  const Call* call;
};
/// Outermost first.
using RunningRows = std::vector<RunningRow>;

inline bool is_rewriting(const RunningRows& running, const Node& node) {
  return std::ranges::any_of(running, [&](const RunningRow& each) {
    const std::string_view op = each.call->signature->name;
    return op.starts_with("onnx::") && op.substr(6) == node.op;
  });
}

}  // namespace opweave::core
