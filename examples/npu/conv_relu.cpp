// The NPU computes eight filters at once, so it wants their taps side by side.
#include <opweave/plugin.hpp>

using namespace opweave;

namespace {

constexpr int64_t lanes = 8;

/// Turns each [lanes, channels, taps] into [taps, channels, lanes], while the model is written.
struct Repack {
  void operator()(const Rows& rows) const {
    const auto* from = rows.source<uint16_t>(0);
    auto* to = rows.result<uint16_t>(0);
    const int64_t tile = lanes * channels * taps;
    for (int64_t i = 0; i < rows.count * tile; ++i) {
      const int64_t lane = i % lanes;
      const int64_t channel = i / lanes % channels;
      const int64_t tap = i % tile / (lanes * channels);
      to[i] = from[i - (i % tile) + (((lane * channels) + channel) * taps) + tap];
    }
  }
  int64_t channels, taps;
};

}  // namespace

OPWEAVE_TRANSLATION(conv_relu) {
  const Value weight = ctx.tensor("weight");
  require(weight.dtype() == DType::float16, "the NPU computes in half precision");
  const Ints sizes = Value(weight.shape()).to_ints();
  const Repack repack{sizes[1], sizes[2] * sizes[3]};
  const int64_t tiles = sizes[0] / lanes;
  const ValueList packed =
      transform_weights({onnx::Reshape(weight, {tiles, -1})},
                        {{DType::float16, {tiles, repack.taps, repack.channels, lanes}}}, repack);
  // The result takes the type of the Relu that it replaces.
  return Op("org.example.npu::ConvRelu")(
      ctx.tensor("x"), packed[0], ctx.tensor("bias"), "kernel_shape"_a = {sizes[2], sizes[3]},
      "pads"_a = ctx.optional("pads").value_or(Ints(4, 0)),
      "strides"_a = ctx.optional("strides").value_or(Ints(2, 1)));
}
