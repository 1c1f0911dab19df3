// Activations that no single ONNX node computes.
#include <opweave/plugin.hpp>

using namespace opweave;

OPWEAVE_TRANSLATION(softplus) {
  const Value x = ctx.tensor("self");
  const Value beta = ctx.scalar("beta");
  const Value scaled = x * beta;
  // PyTorch turns linear past the threshold; ONNX's Softplus has no such switch.
  return aten::where(scaled > ctx.scalar("threshold"), x, onnx::Softplus(scaled) / beta);
}
