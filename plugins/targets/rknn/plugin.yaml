# Follows the ONNX table of RKNN-Toolkit2 2.3.0 (doc/RKNNToolKit2_OP_Support-2.3.0.md),
# and what `./dev rknn` shows of the toolkit itself.
format: 1
name: rknn
version: 0.1.0
description: Rockchip NPUs, through RKNN-Toolkit2 2.3.0
library: rknn_ops
target:
  opset: 19
  assume_finite: true
  extends: default
  static_shapes: true
  # EyeLike and If are left out: the toolkit takes them only on constants.
  allow: [Add, And, ArgMax, ArgMin, AveragePool, BatchNormalization, Cast, Clip, Concat, Constant,
          ConstantOfShape, Conv, ConvTranspose, Cos, DepthToSpace, DequantizeLinear, Div, Dropout,
          Elu, Equal, Erf, Exp, Expand, Flatten, Floor, Gather, GatherElements, Gemm,
          GlobalAveragePool, GlobalMaxPool, Greater, GreaterOrEqual, GRU, HardSigmoid, HardSwish,
          Identity, InstanceNormalization, LayerNormalization, LeakyRelu, Less, LessOrEqual, Log,
          LogSoftmax, LpNormalization, LRN, LSTM, MatMul, Max, MaxPool, MaxRoiPool, MaxUnpool,
          MeanVarianceNormalization, Min, Mish, Mod, Mul, Pad, Pow, PRelu, QuantizeLinear,
          ReduceMax, ReduceMean, ReduceMin, ReduceSum, Relu, Reshape, Resize, ReverseSequence,
          RoiAlign, ScatterND, Shape, Sigmoid, Sin, Size, Slice, Softmax, Softplus, SpaceToDepth,
          Split, Sqrt, Squeeze, Sub, Tanh, Tile, Transpose, Unsqueeze, Where]
  limits:
    Resize: {X: {rank: 4}, mode: {in: [nearest, linear]}, antialias: 0, axes: null}
    RoiAlign: {mode: avg}
ops:
  # With even and equal scales it becomes a transposed convolution, which darkens the border.
  - op: onnx::Resize
    when:
      X: {rank: 4}
      mode: linear
      antialias: 0
      axes: null
      coordinate_transformation_mode: {in: [half_pixel, pytorch_half_pixel, asymmetric]}
    function: resize_axis_by_axis
  # Where it parts queries, keys and values, a fusion of the toolkit's fails or is wrong.
  - op: onnx::Split
    when: {input: {rank: 3}, axis: {in: [2, -1]}}
    function: split_transposed
  # It cannot take one tensor as both states, and equal constants are stored as one.
  - {op: onnx::LSTM, when: {initial_c: {not: null}}, function: lstm_with_two_states}
