# What changed in opset 14.
# New: HardSwish, Trilu.
ops:
  - op: [onnx::Add, onnx::BatchNormalization, onnx::CumSum, onnx::Div, onnx::GRU, onnx::Identity,
         onnx::LSTM, onnx::Mul, onnx::RNN, onnx::Relu, onnx::Reshape, onnx::Sub]
    compatible: 14
  # A size of 0 may mean 0.
  - {op: onnx::Reshape, until: 13, function: reshape_without_allowzero}
