# What changed in opset 21.
# GroupNormalization: the scale and the bias are per channel.
ops:
  - op: [onnx::Cast, onnx::CastLike, onnx::Constant, onnx::ConstantOfShape, onnx::DequantizeLinear,
         onnx::Flatten, onnx::Identity, onnx::If, onnx::Loop, onnx::Pad, onnx::QLinearMatMul,
         onnx::QuantizeLinear, onnx::Reshape, onnx::Scan, onnx::Shape, onnx::Size, onnx::Squeeze,
         onnx::Transpose, onnx::Unsqueeze]
    compatible: 21
