// ONNX's definitions of its ops. Its own registry would build all 600 at once, which takes longer
// than most conversions do, so each is built when it is needed.
#pragma once

#include <span>
#include <string_view>

namespace onnx {
class OpSchema;
}

namespace opweave::core {

struct OnnxDefinition {
  std::string_view op;
  int since;
  onnx::OpSchema (*make)();
};

/// Every version of every op of the default domain, by op and then by version.
std::span<const OnnxDefinition> onnx_definitions();

}  // namespace opweave::core
