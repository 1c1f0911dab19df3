# What changed in opset 15.
# New: Bernoulli, CastLike, Optional, OptionalGetElement, OptionalHasElement.
ops:
  - {op: [onnx::BatchNormalization, onnx::Pow, onnx::Shape], compatible: 15}
  # Shape takes a range of axes.
  - {op: onnx::Shape, until: 14, function: shape_then_slice}
