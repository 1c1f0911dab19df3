# What changed in opset 18.
# New: BitwiseAnd, BitwiseNot, BitwiseOr, BitwiseXor, CenterCropPad, Col2Im, GroupNormalization,
# Mish.
# OptionalGetElement, OptionalHasElement: these take sequences and tensors too.
ops:
  - {op: [onnx::LpPool, onnx::Pad, onnx::Resize, onnx::Split], compatible: 18}
  # The axes became an input.
  - op: [onnx::ReduceL1, onnx::ReduceL2, onnx::ReduceLogSum, onnx::ReduceLogSumExp,
         onnx::ReduceMax, onnx::ReduceMean, onnx::ReduceMin, onnx::ReduceProd,
         onnx::ReduceSumSquare]
    until: 17
    function: reduce_with_attribute
  # Split counts its outputs.
  - {op: onnx::Split, until: 17, function: split_by_sizes}
  # These take a max or a min.
  - {op: [onnx::ScatterElements, onnx::ScatterND], until: 17, function: scatter_without_extremes}
