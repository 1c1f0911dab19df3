# Follows the ONNX table of RKNN-Toolkit2 2.3.0 (doc/RKNNToolKit2_OP_Support-2.3.0.md).
format: 1
name: rknn
version: 0.1.0
description: Rockchip NPUs, through RKNN-Toolkit2 2.3.0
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
    Resize: {X: {rank: 4}, mode: {in: [nearest, linear]}, antialias: 0}
    RoiAlign: {mode: avg}
