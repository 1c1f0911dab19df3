# What changed in opset 19.
# New: DeformConv.
ops:
  - op: [onnx::AveragePool, onnx::Cast, onnx::CastLike, onnx::Constant, onnx::DequantizeLinear,
         onnx::Equal, onnx::Identity, onnx::If, onnx::Loop, onnx::QuantizeLinear, onnx::Reshape,
         onnx::Scan, onnx::Shape, onnx::Size]
    compatible: 19
  # Pad can wrap.
  - {op: onnx::Pad, until: 18, function: pad_all_axes}
  # Resize has half_pixel_symmetric.
  - {op: onnx::Resize, until: 18, function: resize_in_old_form}
