# What changed in opset 25.
# Attention: newer releases of ONNX add a sliding window here. It is off by default, and not written.
ops:
  - op: [onnx::Cast, onnx::CastLike, onnx::Constant, onnx::ConstantOfShape, onnx::DequantizeLinear,
         onnx::Flatten, onnx::Identity, onnx::If, onnx::Loop, onnx::Pad, onnx::QuantizeLinear,
         onnx::Reshape, onnx::Scan, onnx::Shape, onnx::Size, onnx::Squeeze, onnx::Transpose,
         onnx::Unsqueeze]
    compatible: 25
