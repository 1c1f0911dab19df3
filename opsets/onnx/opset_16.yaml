# What changed in opset 16.
# New: GridSample.
ops:
  - op: [onnx::GreaterOrEqual, onnx::Identity, onnx::If, onnx::LeakyRelu, onnx::LessOrEqual,
         onnx::Loop, onnx::PRelu, onnx::Scan, onnx::ScatterElements, onnx::ScatterND, onnx::Where]
    compatible: 16
  # RoiAlign shifts its boxes by half a pixel, unless told not to.
  - {op: onnx::RoiAlign, until: 15, function: roi_align_unshifted}
