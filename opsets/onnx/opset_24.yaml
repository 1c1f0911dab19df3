# What changed in opset 24.
# New: Swish, TensorScatter.
ops:
  - op: [onnx::Attention, onnx::Cast, onnx::CastLike, onnx::Constant, onnx::ConstantOfShape,
         onnx::DequantizeLinear, onnx::Flatten, onnx::Identity, onnx::If, onnx::Loop, onnx::Pad,
         onnx::QuantizeLinear, onnx::Reshape, onnx::Scan, onnx::Shape, onnx::Size,
         onnx::SplitToSequence, onnx::Squeeze, onnx::TopK, onnx::Transpose, onnx::Unsqueeze]
    compatible: 24
