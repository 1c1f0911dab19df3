# What ONNX allows, but the CPU provider of ONNX Runtime 1.26 has no kernel for.
# Written by scripts/generate_missing_kernels.py; do not edit.
target:
  avoid:
    - op: [Max, MaxPool, Min]
      when: {input0: {dtype: [float64]}}
      until: 7
    - op: [DepthToSpace]
      when: {input0: {dtype: [uint8]}}
      until: 10
    - op: [Clip]
      when: {input0: {dtype: [float64]}}
      until: 11
    - op: [IsNaN]
      when: {input0: {dtype: [bfloat16]}}
      until: 19
    - op: [GridSample]
      when: {input0: {dtype: [float64]}}
      until: 19
    - op: [Abs, Acos, Acosh, Add, AffineGrid, ArgMax, ArgMin, Asin, Asinh, Atan, Atanh, Attention,
           AveragePool, BatchNormalization, Bernoulli, CastLike, Ceil, CenterCropPad, Clip, Col2Im,
           Conv, ConvTranspose, Cos, Cosh, CumProd, CumSum, DFT, DeformConv, DepthToSpace, Det, Div,
           Dropout, Elu, Equal, Erf, Exp, Expand, EyeLike, Floor, GRU, Gelu, Gemm,
           GlobalAveragePool, GlobalLpPool, GlobalMaxPool, Greater, GreaterOrEqual, GridSample,
           GroupNormalization, HardSigmoid, HardSwish, Hardmax, InstanceNormalization, LRN, LSTM,
           LayerNormalization, LeakyRelu, Less, LessOrEqual, Log, LogSoftmax, LpNormalization,
           LpPool, MatMul, Max, MaxPool, MaxRoiPool, MaxUnpool, Mean, MeanVarianceNormalization,
           Min, Mish, Mod, Mul, Multinomial, Neg, NegativeLogLikelihoodLoss, NonZero, PRelu, Pad,
           Pow, QuantizeLinear, RMSNormalization, RNN, RandomNormalLike, RandomUniformLike,
           Reciprocal, ReduceL1, ReduceL2, ReduceLogSum, ReduceLogSumExp, ReduceMax, ReduceMean,
           ReduceMin, ReduceProd, ReduceSum, ReduceSumSquare, Relu, Resize, RoiAlign,
           RotaryEmbedding, Round, STFT, Selu, Sigmoid, Sin, Sinh, Size, Softmax,
           SoftmaxCrossEntropyLoss, Softplus, Softsign, SpaceToDepth, SplitToSequence, Sqrt, Sub,
           Sum, Swish, Tan, Tanh, ThresholdedRelu, Tile, TopK, Trilu]
      when: {input0: {dtype: [bfloat16]}}
    - op: [BitCast, CastLike, CenterCropPad, Col2Im, DepthToSpace, EyeLike, GridSample, Resize,
           SpaceToDepth, Unique, Upsample]
      when: {input0: {dtype: [bool]}}
    - op: [Acos, Acosh, Asin, Asinh, Atan, Atanh, Attention, AveragePool, Bernoulli, CastLike,
           CenterCropPad, Col2Im, Conv, ConvTranspose, Cos, Cosh, Det, Elu, Erf, Gelu,
           GlobalAveragePool, GlobalLpPool, GlobalMaxPool, GroupNormalization, HardSigmoid,
           HardSwish, Hardmax, InstanceNormalization, LRN, LeakyRelu, LpPool, MaxRoiPool, MaxUnpool,
           Mean, MeanVarianceNormalization, Mish, Multinomial, NegativeLogLikelihoodLoss, NonZero,
           OneHot, PRelu, RNN, Resize, Selu, Sinh, SoftmaxCrossEntropyLoss, Softplus, Softsign,
           Swish, Tan, ThresholdedRelu, Upsample]
      when: {input0: {dtype: [float64]}}
    - op: [ArgMax, ArgMin, CastLike, CenterCropPad, Clip, Col2Im, DepthToSpace, Einsum, Erf,
           EyeLike, GridSample, Max, Min, NonZero, OneHot, Pad, Relu, Resize, SpaceToDepth,
           SplitToSequence, Trilu, Unique, Upsample]
      when: {input0: {dtype: [int16]}}
    - op: [CastLike, CenterCropPad, Col2Im, DepthToSpace, Erf, Gemm, GridSample, PRelu,
           QuantizeLinear, SpaceToDepth, Trilu, Unique]
      when: {input0: {dtype: [int32]}}
    - op: [CastLike, CenterCropPad, Col2Im, DepthToSpace, Erf, Gemm, GridSample, PRelu, Relu,
           Resize, SpaceToDepth, Upsample]
      when: {input0: {dtype: [int64]}}
    - op: [CastLike, CenterCropPad, Col2Im, DepthToSpace, Einsum, Erf, EyeLike, GridSample, NonZero,
           OneHot, SpaceToDepth, SplitToSequence, Trilu]
      when: {input0: {dtype: [int8]}}
    - op: [ArgMax, ArgMin, BitShift, CastLike, CenterCropPad, Clip, Col2Im, DepthToSpace, Einsum,
           Erf, EyeLike, GridSample, Max, Min, NonZero, OneHot, Pad, Resize, SpaceToDepth,
           SplitToSequence, TopK, Trilu, Unique, Upsample]
      when: {input0: {dtype: [uint16]}}
    - op: [ArgMax, ArgMin, CastLike, CenterCropPad, Col2Im, CumSum, DepthToSpace, Einsum, Erf,
           EyeLike, Gemm, GridSample, NonZero, OneHot, PRelu, ReduceL1, ReduceL2, ReduceLogSum,
           ReduceLogSumExp, ReduceMax, ReduceMean, ReduceMin, ReduceProd, ReduceSum,
           ReduceSumSquare, Resize, SpaceToDepth, SplitToSequence, TopK, Trilu, Unique, Upsample]
      when: {input0: {dtype: [uint32]}}
    - op: [ArgMax, ArgMin, CastLike, CenterCropPad, Col2Im, CumSum, DepthToSpace, Einsum, Erf, Gemm,
           GridSample, NonZero, OneHot, PRelu, ReduceL1, ReduceL2, ReduceLogSum, ReduceLogSumExp,
           ReduceMax, ReduceMean, ReduceMin, ReduceProd, ReduceSum, ReduceSumSquare, Resize,
           SpaceToDepth, SplitToSequence, TopK, Trilu, Unique, Upsample]
      when: {input0: {dtype: [uint64]}}
    - op: [CastLike, CenterCropPad, Col2Im, Einsum, Erf, EyeLike, GridSample, ImageDecoder, OneHot,
           SpaceToDepth, SplitToSequence, Trilu, Unique]
      when: {input0: {dtype: [uint8]}}
    - op: [Where]
      when: {input1: {dtype: [bfloat16, bool, int16, int8, uint16, uint32, uint64]}}
    - op: [RandomNormalLike, RandomUniformLike]
      when: {input0: {dtype: [bool, int16, int32, int64, int8, uint16, uint32, uint64, uint8]}}
      since: 22
    - op: [GlobalLpPool, MaxRoiPool, Multinomial, RandomNormalLike, RandomUniformLike, RoiAlign]
      when: {input0: {dtype: [float16, float32]}}
      since: 22
    - op: [RandomNormalLike, RandomUniformLike, RoiAlign]
      when: {input0: {dtype: [float64]}}
      since: 22
    - op: [RandomNormal, RandomUniform]
      when: {output0: {dtype: [bfloat16, bool, float16, float32, float64, int16, int32, int64, int8, uint16, uint32, uint64, uint8]}}
      since: 22
