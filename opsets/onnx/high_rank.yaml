# Nodes of a higher rank than the target's `max_rank`. Each row merges axes, and reshapes its result
# back; between two such nodes the reshapes meet, and the tensor of too high a rank is gone.
ops:
  - op: [onnx::Abs, onnx::Acos, onnx::Acosh, onnx::Add, onnx::And, onnx::Asin, onnx::Asinh,
         onnx::Atan, onnx::Atanh, onnx::BitShift, onnx::BitwiseAnd, onnx::BitwiseNot,
         onnx::BitwiseOr, onnx::BitwiseXor, onnx::Cast, onnx::Ceil, onnx::Celu, onnx::Clip,
         onnx::Cos, onnx::Cosh, onnx::Div, onnx::Elu, onnx::Equal, onnx::Erf, onnx::Exp,
         onnx::Floor, onnx::Gelu, onnx::Greater, onnx::GreaterOrEqual, onnx::HardSigmoid,
         onnx::HardSwish, onnx::IsInf, onnx::IsNaN, onnx::LeakyRelu, onnx::Less, onnx::LessOrEqual,
         onnx::Log, onnx::Max, onnx::Mean, onnx::Min, onnx::Mish, onnx::Mod, onnx::Mul, onnx::Neg,
         onnx::Not, onnx::Or, onnx::PRelu, onnx::Pow, onnx::Reciprocal, onnx::Relu, onnx::Round,
         onnx::Selu, onnx::Sigmoid, onnx::Sign, onnx::Sin, onnx::Sinh, onnx::Softplus,
         onnx::Softsign, onnx::Sqrt, onnx::Sub, onnx::Sum, onnx::Swish, onnx::Tan, onnx::Tanh,
         onnx::ThresholdedRelu, onnx::Where, onnx::Xor]
    high_rank: true
    function: elementwise_in_fewer_axes
  - op: [onnx::ArgMax, onnx::ArgMin, onnx::Concat, onnx::CumProd, onnx::CumSum, onnx::GatherElements,
         onnx::Hardmax, onnx::LogSoftmax, onnx::LpNormalization, onnx::Softmax, onnx::Split,
         onnx::TopK]
    high_rank: true
    function: around_one_axis
  - op: [onnx::ReduceL1, onnx::ReduceL2, onnx::ReduceLogSum, onnx::ReduceLogSumExp, onnx::ReduceMax,
         onnx::ReduceMean, onnx::ReduceMin, onnx::ReduceProd, onnx::ReduceSum, onnx::ReduceSumSquare]
    high_rank: true
    function: reduce_in_fewer_axes
  - op: [onnx::LayerNormalization, onnx::RMSNormalization]
    high_rank: true
    function: norm_of_rows
  - {op: onnx::ConstantOfShape, high_rank: true, function: fill_one_axis}
  - {op: onnx::Expand, high_rank: true, function: expand_by_runs}
  - {op: onnx::Gather, high_rank: true, function: gather_in_fewer_axes}
  - {op: onnx::GatherND, when: {batch_dims: 0}, high_rank: true, function: gather_nd_of_one_list}
  - {op: onnx::MatMul, high_rank: true, function: matmul_of_one_batch}
  - {op: [onnx::Pad, onnx::Slice, onnx::Tile], high_rank: true, function: axis_by_axis}
  - {op: onnx::Transpose, high_rank: true, function: transpose_runs}
  - {op: onnx::Transpose, high_rank: true, function: transpose_in_steps}
