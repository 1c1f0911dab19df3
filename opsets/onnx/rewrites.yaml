# Ops in terms of others: for an opset that is older than the op, a target that lacks it, or a dtype
# that has no kernel. A row runs only for a node that cannot pass as it is.
ops:
  # Arithmetic
  - {op: onnx::Neg, when: {X: {dtype: floating}}, formula: "onnx::Mul(X, -1)"}
  - {op: onnx::Neg, formula: "onnx::Sub(0, X)"}
  - {op: onnx::Sub, formula: "onnx::Add(A, onnx::Neg(B))"}
  - op: onnx::Add
    when: {A: {dtype: float64, constant: true}}
    formula: "onnx::Sub(A, onnx::Neg(B))"
  - op: onnx::Add
    when: {B: {dtype: float64, constant: true}}
    formula: "onnx::Sub(B, onnx::Neg(A))"
  - {op: onnx::Mul, when: {A: {dtype: float64}}, formula: "onnx::Mul(onnx::Neg(A), onnx::Neg(B))"}
  - {op: onnx::Div, when: {A: {dtype: float64}}, formula: "onnx::Div(onnx::Neg(A), onnx::Neg(B))"}
  - {op: onnx::Abs, formula: "onnx::Max(X, onnx::Neg(X))"}
  - {op: onnx::Reciprocal, formula: "onnx::Div(1, X)"}
  - {op: onnx::Sqrt, formula: "onnx::Pow(X, 0.5)"}
  - {op: onnx::Pow, function: power_of_constant}
  - {op: onnx::Ceil, formula: "onnx::Neg(onnx::Floor(onnx::Neg(X)))"}
  - {op: onnx::Floor, formula: "onnx::Neg(onnx::Ceil(onnx::Neg(X)))"}
  - {op: onnx::Mod, when: {A: {dtype: integer}}, function: mod_from_division}
  - {op: onnx::BitwiseNot, function: bitwise_not_as_difference}
  - {op: [onnx::BitwiseAnd, onnx::BitwiseOr, onnx::BitwiseXor], function: bitwise_from_arithmetic}
  - {op: onnx::BitShift, function: shift_as_product}
  - op: [onnx::Acos, onnx::Acosh, onnx::Asin, onnx::Asinh, onnx::Atan, onnx::Atanh, onnx::Cos,
         onnx::Cosh, onnx::Erf, onnx::Round, onnx::Sinh, onnx::Tan]
    function: elementary_function

  # Comparisons and logic
  - {op: [onnx::GreaterOrEqual, onnx::LessOrEqual], function: compare_or_equal}
  - {op: onnx::Equal, function: equal_by_order}
  - op: [onnx::Greater, onnx::Less]
    when: {A: {dtype: [int32, int64]}}
    function: compare_ints_as_floats
  - {op: onnx::Greater, formula: "onnx::Less(B, A)"}
  - {op: onnx::Less, formula: "onnx::Greater(B, A)"}
  - {op: onnx::IsNaN, formula: "onnx::Not(onnx::Equal(X, X))"}
  - {op: onnx::IsInf, function: is_inf_by_order}
  - {op: onnx::Sign, function: sign_by_order}
  - {op: [onnx::Max, onnx::Min], function: extremum_by_choice}
  - {op: onnx::Clip, function: clip_as_max_and_min}
  - {op: onnx::Where, function: where_without_where}
  - {op: [onnx::Not, onnx::And, onnx::Or, onnx::Xor], function: logic_from_arithmetic}

  # Activations
  - {op: onnx::Relu, formula: "onnx::Max(X, 0)"}
  - {op: onnx::LeakyRelu, formula: "onnx::Add(onnx::Relu(X), onnx::Mul(onnx::Min(X, 0), alpha))"}
  - {op: onnx::PRelu, formula: "onnx::Add(onnx::Relu(X), onnx::Mul(onnx::Min(X, 0), slope))"}
  - {op: onnx::ThresholdedRelu, formula: "onnx::Where(onnx::Greater(X, alpha), X, 0)"}
  - {op: onnx::Sigmoid, formula: "onnx::Reciprocal(onnx::Add(onnx::Exp(onnx::Neg(X)), 1))"}
  - {op: onnx::Tanh, formula: "onnx::Sub(onnx::Mul(onnx::Sigmoid(onnx::Mul(input, 2)), 2), 1)"}
  - {op: onnx::HardSigmoid, function: hard_sigmoid_as_clip}
  - {op: onnx::HardSwish, function: hard_swish_as_product}
  - {op: onnx::Swish, when: {alpha: 1}, formula: "onnx::Mul(X, onnx::Sigmoid(X))"}
  - {op: onnx::Swish, formula: "onnx::Mul(X, onnx::Sigmoid(onnx::Mul(X, alpha)))"}
  - {op: onnx::Mish, formula: "onnx::Mul(X, onnx::Tanh(onnx::Softplus(X)))"}
  - {op: onnx::Softsign, formula: "onnx::Div(input, onnx::Add(onnx::Abs(input), 1))"}
  - {op: [onnx::Celu, onnx::Elu, onnx::Selu, onnx::Softplus], function: elementary_function}
  - {op: onnx::Gelu, function: gelu_from_parts}
  - {op: [onnx::LogSoftmax, onnx::Softmax], function: softmax_from_exp}

  # Shapes
  - {op: onnx::Flatten, function: flatten_as_reshape}
  - {op: [onnx::Squeeze, onnx::Unsqueeze], function: squeeze_as_reshape}
  - {op: onnx::Expand, function: expand_as_tile}
  - {op: onnx::Expand, function: expand_as_product}
  - {op: onnx::Tile, function: tile_as_gather}
  - {op: onnx::ConstantOfShape, function: constant_of_shape_as_expand}
  - {op: onnx::CastLike, function: cast_like_as_cast}
  - {op: onnx::DepthToSpace, function: depth_to_space}
  - {op: onnx::SpaceToDepth, function: space_to_depth}
  - {op: onnx::Split, function: split_as_slices}
  - {op: onnx::Slice, function: slice_as_gather}
  - {op: onnx::Pad, function: pad_by_axis}

  # Indexing
  - {op: onnx::Range, function: range_by_counting}
  - {op: onnx::Trilu, function: trilu_as_mask}
  - {op: onnx::EyeLike, function: eye_like_as_mask}
  - {op: onnx::OneHot, function: one_hot_as_mask}
  - {op: onnx::Compress, function: compress_as_gather}
  - {op: onnx::Gather, function: gather_as_slices}
  - {op: onnx::GatherElements, function: gather_elements_as_gather}
  - {op: onnx::GatherND, function: gather_nd_as_gather}
  - op: [onnx::ScatterElements, onnx::ScatterND]
    when: {reduction: {not: none}}
    function: scatter_by_sorting
  - op: [onnx::ScatterElements, onnx::ScatterND]
    when: {reduction: none}
    function: scatter_by_rows

  # Reductions and scans
  - {op: [onnx::ArgMax, onnx::ArgMin], when: {select_last_index: 1}, function: search_from_the_end}
  - op: [onnx::ReduceMax, onnx::ReduceMin]
    when: {data: {dtype: integer}}
    function: reduce_by_position
  - op: [onnx::ReduceMax, onnx::ReduceMin]
    when: {data: {dtype: floating}}
    function: reduce_negated
  - op: [onnx::ReduceL1, onnx::ReduceL2, onnx::ReduceLogSum, onnx::ReduceLogSumExp,
         onnx::ReduceMean, onnx::ReduceSumSquare]
    function: reduce_from_sum
  - {op: onnx::ReduceMean, when: {data: {dtype: floating}}, function: mean_as_pool}
  - {op: onnx::ReduceSum, function: sum_as_product}
  - op: [onnx::GlobalAveragePool, onnx::GlobalMaxPool]
    when: {X: {dtype: [float16, float32]}}
    function: global_pool_as_window
  - {op: [onnx::GlobalAveragePool, onnx::GlobalMaxPool], function: global_pool_as_reduction}
  - {op: [onnx::CumProd, onnx::CumSum], function: running_total}

  # Layers
  - {op: onnx::Gemm, function: gemm_as_product}
  - {op: onnx::MatMul, when: {A: {dtype: integer}}, function: matmul_as_sum}
  - op: onnx::MatMul
    when: {A: {rank: {min: 2}}, B: {rank: 1}}
    formula: "onnx::Squeeze(onnx::MatMul(A, onnx::Unsqueeze(B, [1])), [-1])"
  - {op: onnx::Einsum, function: einsum_as_products}
  - {op: onnx::Conv, when: {X: {dtype: [float64, integer]}}, function: conv_as_product}
  - {op: onnx::Conv, function: conv_of_patches}
  - {op: onnx::Conv, function: conv_in_parts}
  - {op: onnx::ConvTranspose, function: conv_transpose_as_product}
  - {op: onnx::Col2Im, function: col2im_by_gathering}
  - {op: onnx::MaxPool, function: max_pool_by_unfolding}
  - {op: onnx::AveragePool, function: average_pool_by_unfolding}
  - {op: onnx::BatchNormalization, function: batch_norm_from_means}
  - {op: onnx::InstanceNormalization, function: instance_norm_from_means}
  - {op: onnx::GroupNormalization, function: group_norm_as_instance_norm}
  - {op: onnx::LayerNormalization, function: layer_norm_from_means}
  - {op: onnx::RMSNormalization, function: rms_norm_from_means}
  - {op: onnx::LpNormalization, function: lp_norm_from_sums}
  - {op: onnx::Attention, function: attention_from_products}
  - {op: onnx::RotaryEmbedding, function: rotary_embedding_from_slices}
  - {op: [onnx::GRU, onnx::LSTM], function: recurrent_with_checked_batch}
  - {op: onnx::Resize, when: {axes: {not: null}}, function: resize_without_axes}
  - {op: onnx::Resize, function: resize_by_gathering}
  - {op: onnx::GridSample, function: grid_sample_by_gathering}
  - {op: onnx::AffineGrid, function: affine_grid_from_positions}
  - {op: onnx::DFT, function: dft_as_product}
  - {op: onnx::STFT, function: stft_by_framing}
  - {op: onnx::QuantizeLinear, function: quantize_by_rounding}
  - {op: onnx::DequantizeLinear, function: dequantize_as_product}
  - {op: onnx::Bernoulli, function: bernoulli_from_uniform}
  - {op: onnx::Dropout, function: dropout_from_uniform}

  # A common dtype is widened last, because it is seldom why a node cannot pass.
  - {op: onnx::Unique, when: {X: {dtype: int32}}, function: widen}
  - {op: onnx::TopK, when: {X: {dtype: int32}}, function: widen_to_float}
