# Rewrites for a dtype that the opset or the target does not take in an op. They come after the
# older spellings. None narrows a value.
ops:
  - {op: onnx::Where, when: {X: {dtype: bool}}, function: where_of_bools}
  - {op: onnx::Add, when: {A: {dtype: bool}}, formula: "onnx::Or(A, B)"}
  - {op: onnx::Mul, when: {A: {dtype: bool}}, formula: "onnx::And(A, B)"}
  - {op: onnx::Less, when: {A: {dtype: bool}}, formula: "onnx::And(onnx::Not(A), B)"}
  - {op: onnx::Greater, when: {A: {dtype: bool}}, formula: "onnx::And(A, onnx::Not(B))"}
  - {op: [onnx::Max, onnx::Min], when: {data_0: {dtype: bool}}, function: extremum_by_choice}
  - {op: [onnx::ReduceMax, onnx::ReduceMin], when: {data: {dtype: bool}}, function: reduce_bools}
  - {op: onnx::Abs, when: {X: {dtype: bool}}, formula: X}
  - {op: [onnx::Ceil, onnx::Floor, onnx::Round], when: {X: {dtype: [integer, bool]}}, formula: X}
  - op: [onnx::IsInf, onnx::IsNaN]
    when: {X: {dtype: [integer, bool]}}
    formula: "onnx::Less(X, X)"
  - op: onnx::NonZero
    when: {X: {dtype: [floating, integer]}}
    formula: "onnx::NonZero(onnx::Cast(X, to=9))"
  - {op: onnx::Pow, when: {X: {dtype: integer}}, function: integer_power}
  - {op: onnx::Pow, function: power_in_one_dtype}
  - {op: onnx::Celu, when: {X: {dtype: float16}}, function: widen}
  - op: [onnx::ScatterElements, onnx::ScatterND]
    when: {data: {dtype: float16}}
    function: widen
  - {op: onnx::DFT, when: {input: {dtype: float32}}, function: fourier_in_float64}
  - {op: onnx::STFT, when: {signal: {dtype: float32}}, function: fourier_in_float64}
  - op: onnx::MaxPool
    when: {X: {dtype: [bool, int8, uint8, int16, uint16, int32]}}
    function: widen_to_float
  # These give the same bits whether or not the top one is a sign.
  - op: [onnx::Add, onnx::Einsum, onnx::MatMul, onnx::Mul, onnx::Neg, onnx::Pad, onnx::ReduceProd,
         onnx::ReduceSum, onnx::Sub, onnx::Trilu]
    when: {input0: {dtype: uint64}}
    function: widen
  - op: onnx::Where
    when: {X: {dtype: [bfloat16, int8, uint8, int16, uint16, uint32, uint64]}}
    function: widen
  - op: [onnx::Abs, onnx::Acos, onnx::Acosh, onnx::Add, onnx::AffineGrid, onnx::ArgMax,
         onnx::ArgMin, onnx::Asin, onnx::Asinh, onnx::Atan, onnx::Atanh, onnx::Attention,
         onnx::AveragePool, onnx::BatchNormalization, onnx::Bernoulli, onnx::Ceil, onnx::Celu,
         onnx::Clip, onnx::Col2Im, onnx::Compress, onnx::Concat, onnx::Conv, onnx::ConvTranspose,
         onnx::Cos, onnx::Cosh, onnx::CumProd, onnx::CumSum, onnx::DFT, onnx::DeformConv,
         onnx::DepthToSpace, onnx::Det, onnx::Div, onnx::Dropout, onnx::Einsum, onnx::Elu,
         onnx::Equal, onnx::Erf, onnx::Exp, onnx::Expand, onnx::Flatten, onnx::Floor, onnx::GRU,
         onnx::Gather, onnx::GatherElements, onnx::GatherND, onnx::Gelu, onnx::Gemm,
         onnx::GlobalAveragePool, onnx::GlobalMaxPool, onnx::Greater, onnx::GreaterOrEqual,
         onnx::GridSample, onnx::GroupNormalization, onnx::HardSigmoid, onnx::HardSwish,
         onnx::Hardmax, onnx::Identity, onnx::InstanceNormalization, onnx::IsInf, onnx::IsNaN,
         onnx::LRN, onnx::LSTM, onnx::LayerNormalization, onnx::LeakyRelu, onnx::Less,
         onnx::LessOrEqual, onnx::Log, onnx::LogSoftmax, onnx::LpNormalization, onnx::LpPool,
         onnx::MatMul, onnx::Max, onnx::MaxPool, onnx::MaxRoiPool, onnx::MaxUnpool, onnx::Mean,
         onnx::Min, onnx::Mish, onnx::Mod, onnx::Mul, onnx::Neg, onnx::NonZero, onnx::PRelu,
         onnx::Pad, onnx::Pow, onnx::RMSNormalization, onnx::RNN, onnx::Range, onnx::Reciprocal,
         onnx::ReduceL1, onnx::ReduceL2, onnx::ReduceLogSum, onnx::ReduceLogSumExp, onnx::ReduceMax,
         onnx::ReduceMean, onnx::ReduceMin, onnx::ReduceProd, onnx::ReduceSum,
         onnx::ReduceSumSquare, onnx::Relu, onnx::Reshape, onnx::Resize, onnx::RoiAlign,
         onnx::RotaryEmbedding, onnx::Round, onnx::STFT, onnx::ScatterElements, onnx::ScatterND,
         onnx::Selu, onnx::Sigmoid, onnx::Sign, onnx::Sin, onnx::Sinh, onnx::Size, onnx::Slice,
         onnx::Softmax, onnx::Softplus, onnx::Softsign, onnx::SpaceToDepth, onnx::Split, onnx::Sqrt,
         onnx::Squeeze, onnx::Sub, onnx::Sum, onnx::Swish, onnx::Tan, onnx::Tanh,
         onnx::ThresholdedRelu, onnx::Tile, onnx::TopK, onnx::Transpose, onnx::Trilu, onnx::Unique,
         onnx::Unsqueeze]
    when: {input0: {dtype: [bfloat16, bool, int8, uint8, int16, uint16, uint32]}}
    function: widen
