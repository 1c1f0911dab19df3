#include "core/onnx/definitions.hpp"

#include <onnx/defs/operator_sets.h>

#include <algorithm>
#include <tuple>
#include <vector>

namespace opweave::core {
namespace {

// The address of ONNX's own function would make the loader look up all of them at start-up.
template <class Name>
onnx::OpSchema make() {
  return onnx::GetOpSchema<Name>();
}

}  // namespace

std::span<const OnnxDefinition> onnx_definitions() {
  static const std::vector<OnnxDefinition> sorted = [] {
    std::vector<OnnxDefinition> all = {
#define OPWEAVE_DEFINITION(domain, since, op) \
  {#op, since, make<onnx::ONNX_OPERATOR_SET_SCHEMA_CLASS_NAME(domain, since, op)>},
#include "onnx_definitions.inc"
#undef OPWEAVE_DEFINITION
    };
    std::ranges::sort(all, {}, [](const auto& each) { return std::tie(each.op, each.since); });
    return all;
  }();
  return sorted;
}

}  // namespace opweave::core
