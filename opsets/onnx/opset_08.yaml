# What changed in opset 8.
# New: Expand, Scan.
ops:
  - {op: onnx::MaxPool, compatible: 8}
  # These began to broadcast.
  - {op: [onnx::Max, onnx::Min, onnx::Sum, onnx::Mean], until: 7, function: broadcast_inputs}
