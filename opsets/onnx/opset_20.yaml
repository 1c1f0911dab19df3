# What changed in opset 20.
# New: AffineGrid, Gelu, ImageDecoder, RegexFullMatch, StringConcat, StringSplit.
ops:
  - op: [onnx::ConstantOfShape, onnx::IsInf, onnx::IsNaN, onnx::ReduceMax, onnx::ReduceMin]
    compatible: 20
  # The axis became an input.
  - {op: onnx::DFT, until: 19, function: dft_with_attribute}
  # The modes were renamed, and any rank is sampled.
  - {op: onnx::GridSample, until: 19, function: grid_sample_in_2d}
