# Follows the ONNX parser of TensorRT 10: its source, and where that is silent its support matrix.
format: 1
name: tensorrt
version: 0.1.0
description: NVIDIA GPUs, through the ONNX parser of TensorRT 10.15
library: tensorrt_ops
include: [bytes.yaml]
target:
  opset: 24
  assume_finite: true
  deny_dtypes: [int16, uint16, uint32, uint64]
  max_rank: 8
  # The parser also takes Attention, but forbids taking it apart, so a build fails where no fused
  # kernel fits; and ReduceLogSumExp, but subtracts no maximum, so it overflows.
  allow: [Abs, Acos, Acosh, Add, And, ArgMax, ArgMin, Asin, Asinh, Atan, Atanh, AveragePool,
          BatchNormalization, BlackmanWindow, Cast, CastLike, Ceil, Celu, Clip, Concat, Constant,
          ConstantOfShape, Conv, ConvTranspose, Cos, Cosh, CumSum, DeformConv, DepthToSpace,
          DequantizeLinear, Div, Dropout, Einsum, Elu, Equal, Erf, Exp, Expand, EyeLike, Flatten,
          Floor, Gather, GatherElements, GatherND, Gelu, Gemm, GlobalAveragePool, GlobalLpPool,
          GlobalMaxPool, Greater, GreaterOrEqual, GridSample, GroupNormalization, GRU,
          HammingWindow, HannWindow, HardSigmoid, HardSwish, Hardmax, Identity, If,
          InstanceNormalization, IsInf, IsNaN, LayerNormalization, LeakyRelu, Less, LessOrEqual,
          Log, LogSoftmax, Loop, LRN, LSTM, LpNormalization, LpPool, MatMul, Max, MaxPool, Mean,
          MeanVarianceNormalization, Min, Mish, Mod, Mul, Neg, NonMaxSuppression, NonZero, Not,
          OneHot, Or, Pad, Pow, PRelu, QuantizeLinear, RandomNormal, RandomNormalLike,
          RandomUniform, RandomUniformLike, Range, Reciprocal, ReduceL1, ReduceL2, ReduceLogSum,
          ReduceMax, ReduceMean, ReduceMin, ReduceProd, ReduceSum, ReduceSumSquare, Relu, Reshape,
          Resize, ReverseSequence, RMSNormalization, RNN, RoiAlign, RotaryEmbedding, Round, STFT,
          Scan, Scatter, ScatterElements, ScatterND, Selu, Shape, Shrink, Sigmoid, Sign, Sin, Sinh,
          Size, Slice, Softmax, Softplus, Softsign, SpaceToDepth, Split, Sqrt, Squeeze, Sub, Sum,
          Tan, Tanh, TensorScatter, ThresholdedRelu, Tile, TopK, Transpose, Trilu, Unsqueeze,
          Upsample, Where, Xor]
  limits:
    AveragePool: {X: {dtype: floating}, dilations: {max: 1}}
    BatchNormalization: {training_mode: 0}
    DepthToSpace: {input: {not: {dtype: bool}}}
    Dropout: {training_mode: false}
    Einsum: {Inputs: {dtype: floating}}
    Equal: {A: {not: {dtype: bool}}}
    Gemm: {A: {dtype: floating}}
    # It knows these modes only by their names before opset 20, and silently samples the nearest.
    GridSample: {X: {rank: 4}, mode: {not: {in: [linear, cubic]}}}
    LayerNormalization: {output1: null}
    LpNormalization: {input: {not: {dtype: bfloat16}}}
    LpPool: {X: {not: {dtype: bfloat16}}, p: {in: [1, 2]}, dilations: {max: 1}}
    MatMul: {A: {dtype: floating}}
    MaxPool: {X: {dtype: floating}, dilations: {max: 1}, output1: null}
    Pad: {data: {not: {dtype: bool}}}
    PRelu: {X: {dtype: floating}}
    RandomNormal: &random {output0: {dtype: [float32, float16]}}
    RandomNormalLike: *random
    RandomUniform: *random
    RandomUniformLike: *random
    ReduceMax: {data: {not: {dtype: bool}}}
    ReduceMin: {data: {not: {dtype: bool}}}
    Relu: {X: {dtype: floating}}
    Resize:
      X: {dtype: floating}
      # With these, it takes the other axes to be static.
      axes: null
      antialias: 0
      coordinate_transformation_mode: {in: [half_pixel, pytorch_half_pixel, asymmetric, align_corners]}
    ScatterND: {reduction: none}
    SpaceToDepth: {input: {not: {dtype: bool}}}
    STFT: {signal: {dtype: float32, size: {-1: 1}}, window: {constant: true}}
ops:
  # The parser drops the first axis of such a product, and not the vector's.
  - op: onnx::MatMul
    when: {A: {rank: 1}, B: {rank: {min: 3}}}
    formula: "onnx::Squeeze(onnx::MatMul(onnx::Unsqueeze(A, [0]), B), [-2])"
  # In so short a range, float32 draws each integer equally often to within 1%.
  - op: aten::randint
    when: {high: &short {min: -65536, max: 65536}, dtype: int64}
    formula: "onnx::Cast(rand(size, dtype=float32) * high, to=7)"
  - op: aten::randint.low
    when: {low: *short, high: *short, dtype: int64}
    formula: "onnx::Cast(rand(size, dtype=float32) * (high - low), to=7) + low"
