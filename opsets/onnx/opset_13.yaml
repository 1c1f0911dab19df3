# What changed in opset 13.
# Split, Resize, QuantizeLinear, DequantizeLinear: the sizes became an input, unused inputs
# optional, and scales may be per axis; see later files.
ops:
  - op: [onnx::Abs, onnx::Add, onnx::ArgMax, onnx::ArgMin, onnx::Cast, onnx::Ceil, onnx::Clip,
         onnx::Concat, onnx::Constant, onnx::DepthToSpace, onnx::Div, onnx::Dropout, onnx::Equal,
         onnx::Erf, onnx::Exp, onnx::Expand, onnx::Flatten, onnx::Floor, onnx::Gather,
         onnx::GatherElements, onnx::GatherND, onnx::Gemm, onnx::Greater, onnx::Identity, onnx::If,
         onnx::IsNaN, onnx::LRN, onnx::Less, onnx::Log, onnx::Loop, onnx::MatMul, onnx::Max,
         onnx::Mean, onnx::MeanVarianceNormalization, onnx::Min, onnx::Mod, onnx::Mul, onnx::Neg,
         onnx::NegativeLogLikelihoodLoss, onnx::NonZero, onnx::Pad, onnx::Pow, onnx::Reciprocal,
         onnx::ReduceL1, onnx::ReduceL2, onnx::ReduceLogSum, onnx::ReduceLogSumExp, onnx::ReduceMax,
         onnx::ReduceMean, onnx::ReduceMin, onnx::ReduceProd, onnx::ReduceSumSquare, onnx::Relu,
         onnx::Reshape, onnx::ScatterElements, onnx::ScatterND, onnx::Shape, onnx::Sigmoid,
         onnx::Sign, onnx::Size, onnx::Slice, onnx::SoftmaxCrossEntropyLoss, onnx::SpaceToDepth,
         onnx::Sqrt, onnx::Sub, onnx::Sum, onnx::Tanh, onnx::Tile, onnx::Transpose]
    compatible: 13
  # These work along one axis.
  - op: [onnx::Softmax, onnx::LogSoftmax, onnx::Hardmax]
    until: 12
    function: softmax_over_last_axis
  # The axes became an input.
  - {op: onnx::ReduceSum, until: 12, function: reduce_with_attribute}
  - {op: [onnx::Squeeze, onnx::Unsqueeze], until: 12, function: squeeze_with_attribute}
