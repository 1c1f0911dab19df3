# What every conversion starts from, as if these had been given as flags.
opset: 21
target: default
plugins: [aten, control_flow, onnx_compat, quantized, torchscript]
