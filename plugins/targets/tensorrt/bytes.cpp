// Keeps uint8 out of the inside of the graph, where each op on it runs between two casts.
#include <opweave/plugin.hpp>

using namespace opweave;

namespace {

/// Whether a tensor is known to hold only elements of uint8 ones.
bool holds_bytes(Value x) {
  constexpr int most_moves = 16;
  for (int i = 0; i < most_moves; ++i) {
    const std::optional<Producer> node = producer(x);
    if (!node) return false;
    const std::string op = node->op();
    if (op == "onnx::Cast") return node->argument("input").dtype() == DType::uint8;
    if (op != "onnx::Transpose" && op != "onnx::Reshape" && op != "onnx::Slice" &&
        op != "onnx::Gather" && op != "onnx::Squeeze" && op != "onnx::Unsqueeze")
      return false;
    x = node->argument("data");
  }
  return false;
}

}  // namespace

OPWEAVE_TRANSLATION(cast_past_bytes) {
  const std::optional<Producer> narrowing = producer(ctx.tensor("input"), "onnx::Cast");
  if (!narrowing) decline("the bytes do not come from a cast");
  Value wide = narrowing->argument("input");
  if (wide.dtype() != DType::boolean && !holds_bytes(wide))
    wide = onnx::Mod(wide.dtype() == DType::int64 ? wide : wide.to(DType::int32), 256);
  return wide.to(static_cast<DType>(ctx.integer("to")));
}
