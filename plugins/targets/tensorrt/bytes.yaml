# TensorRT has uint8 only for the model's inputs and outputs, and int8 only for quantised values.
target:
  avoid:
    - op: [Abs, Add, ArgMax, ArgMin, Clip, CumSum, Div, Equal, Greater, GreaterOrEqual, Less,
           LessOrEqual, Max, Min, Mod, Mul, Neg, NonZero, ReduceMax, ReduceMin, Sign, Sub, TopK]
      when: {input0: {dtype: [int8, uint8]}}
    - op: [Concat, DepthToSpace, Expand, Flatten, Gather, GatherElements, GatherND, Pad, Reshape,
           ScatterElements, ScatterND, Slice, SpaceToDepth, Split, Squeeze, Tile, Transpose, Trilu,
           Unsqueeze]
      when: {input0: {dtype: uint8}}
    - {op: Where, when: {X: {dtype: [int8, uint8]}}}
ops:
  - {op: onnx::Cast, when: {input: {dtype: uint8}}, function: cast_past_bytes}
