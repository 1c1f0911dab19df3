# Follows the operator support matrix of the ONNX parser of TensorRT 10.15.
format: 1
name: tensorrt
version: 0.1.0
description: NVIDIA GPUs, through the ONNX parser of TensorRT 10.15
target:
  opset: 24
  assume_finite: true
  deny_dtypes: [int16, uint16, uint32, uint64]
  allow: [Abs, Acos, Acosh, Add, And, ArgMax, ArgMin, Asin, Asinh, Atan, Atanh, Attention,
          AveragePool, BatchNormalization, BlackmanWindow, Cast, CastLike, Ceil, Celu, Clip, Concat,
          Constant, ConstantOfShape, Conv, ConvTranspose, Cos, Cosh, CumSum, DeformConv,
          DepthToSpace, DequantizeLinear, Div, Dropout, Einsum, Elu, Equal, Erf, Exp, Expand,
          EyeLike, Flatten, Floor, Gather, GatherElements, GatherND, Gelu, Gemm, GlobalAveragePool,
          GlobalLpPool, GlobalMaxPool, Greater, GreaterOrEqual, GridSample, GroupNormalization, GRU,
          HammingWindow, HannWindow, HardSigmoid, HardSwish, Hardmax, Identity, If,
          InstanceNormalization, IsInf, IsNaN, LayerNormalization, LeakyRelu, Less, LessOrEqual,
          Log, LogSoftmax, Loop, LRN, LSTM, LpNormalization, LpPool, MatMul, Max, MaxPool, Mean,
          MeanVarianceNormalization, Min, Mish, Mod, Mul, Neg, NonMaxSuppression, NonZero, Not,
          OneHot, Or, Pad, Pow, PRelu, QuantizeLinear, RandomNormal, RandomNormalLike,
          RandomUniform, RandomUniformLike, Range, Reciprocal, ReduceL1, ReduceL2, ReduceLogSum,
          ReduceLogSumExp, ReduceMax, ReduceMean, ReduceMin, ReduceProd, ReduceSum, ReduceSumSquare,
          Relu, Reshape, Resize, ReverseSequence, RMSNormalization, RNN, RoiAlign, RotaryEmbedding,
          Round, STFT, Scan, Scatter, ScatterElements, ScatterND, Selu, Shape, Shrink, Sigmoid,
          Sign, Sin, Sinh, Size, Slice, Softmax, Softplus, Softsign, SpaceToDepth, Split, Sqrt,
          Squeeze, Sub, Sum, Tan, Tanh, TensorScatter, ThresholdedRelu, Tile, TopK, Transpose,
          Trilu, Unsqueeze, Upsample, Where, Xor]
  limits:
    Attention:
      Q: {rank: 4}
      attn_mask: {in: [null, {rank: 4}]}
      past_key: null
      nonpad_kv_seqlen: null
      softcap: 0
    AveragePool: &pool {X: {dtype: floating, rank: {in: [4, 5]}}, dilations: {in: [null, {max: 1}]}}
    MaxPool: *pool
    Clip: {input: {dtype: floating}}
    CumSum: {x: {dtype: floating}}
    Einsum: {Inputs: {dtype: floating}}
    Equal: {A: {not: {dtype: bool}}}
    Gemm: {A: {dtype: floating}}
    MatMul: {A: {dtype: floating}}
    GridSample: {X: {rank: 4}}
    Pad: {data: {not: {dtype: bool}}}
    Resize:
      mode: {in: [nearest, linear]}
      antialias: 0
      coordinate_transformation_mode: {in: [half_pixel, pytorch_half_pixel, asymmetric, align_corners]}
    ScatterND: {reduction: none}
