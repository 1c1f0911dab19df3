# What changed in opset 23.
# New: Attention, RMSNormalization, RotaryEmbedding.
ops:
  - op: [onnx::Cast, onnx::CastLike, onnx::Constant, onnx::ConstantOfShape, onnx::DequantizeLinear,
         onnx::Flatten, onnx::Identity, onnx::If, onnx::Loop, onnx::Pad, onnx::QuantizeLinear,
         onnx::Reshape, onnx::Scan, onnx::Shape, onnx::Size, onnx::Squeeze, onnx::Transpose,
         onnx::Unsqueeze]
    compatible: 23
  # Both can state their output dtype.
  - {op: [onnx::QuantizeLinear, onnx::DequantizeLinear], until: 22, function: quantize_in_old_form}
