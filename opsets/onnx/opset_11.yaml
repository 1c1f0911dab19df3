# What changed in opset 11.
# New: BitShift, ConcatFromSequence, CumSum, Det, DynamicQuantizeLinear, GatherElements, GatherND,
# Range, Round, ScatterElements, ScatterND, SequenceAt, SequenceConstruct, SequenceEmpty,
# SequenceErase, SequenceInsert, SequenceLength, SplitToSequence, Unique.
# ReduceL1, ReduceL2, ReduceLogSum, ReduceLogSumExp, ReduceMax, ReduceMean, ReduceMin, ReduceProd,
# ReduceSumSquare, ReduceSum, Softmax, LogSoftmax, Hardmax, Split, Squeeze, Unsqueeze, OneHot, Scan:
# so may those of these, which have rows in later files or rewrites.
# Pad: the pads became an input; the row is in opset_19.yaml.
# If: the branches of an If may differ in shape.
# ScatterElements took the place of Scatter.
ops:
  - op: [onnx::AveragePool, onnx::Constant, onnx::Conv, onnx::ConvTranspose, onnx::DepthToSpace,
         onnx::Equal, onnx::Loop, onnx::LpPool, onnx::MaxPool, onnx::MaxUnpool,
         onnx::NonMaxSuppression]
    compatible: 11
  # Axes may count from the end.
  - op: [onnx::ArgMax, onnx::ArgMin, onnx::Compress, onnx::Concat, onnx::Flatten]
    until: 10
    function: axis_from_start
  # So may indices.
  - {op: onnx::Gather, until: 10, function: gather_at_known_indices}
  - {op: onnx::Gather, until: 10, function: gather_from_start}
  - {op: onnx::Slice, until: 10, function: slice_with_attributes}
  # The bounds became inputs.
  - {op: onnx::Clip, until: 10, function: clip_with_attributes}
  # The addend became optional.
  - {op: onnx::Gemm, until: 10, function: gemm_with_addend}
  # TopK learned to find the smallest.
  - {op: onnx::TopK, until: 10, function: top_k_of_largest}
  # Resize got its coordinate modes.
  - {op: onnx::Resize, until: 10, function: resize_by_repeating}
  - op: onnx::ScatterElements
    when: {reduction: none}
    until: 10
    function: scatter_elements_as_scatter
