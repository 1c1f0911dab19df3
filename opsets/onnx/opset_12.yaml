# What changed in opset 12.
# New: Celu, Einsum, GreaterOrEqual, LessOrEqual, NegativeLogLikelihoodLoss,
# SoftmaxCrossEntropyLoss.
# Dropout: the ratio and the training mode became inputs.
ops:
  - op: [onnx::ArgMax, onnx::ArgMin, onnx::Clip, onnx::Constant, onnx::GatherND, onnx::Max,
         onnx::MaxPool, onnx::Min, onnx::Pow, onnx::ReduceMax, onnx::ReduceMin]
    compatible: 12
