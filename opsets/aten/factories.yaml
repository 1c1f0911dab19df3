ops:
  - op: [aten::zeros, aten::zeros_like, aten::new_zeros, aten::_efficientzerotensor]
    function: zeros
    complex: true
  # ONNX has no uninitialised memory.
  - op: [aten::empty.memory_format, aten::empty_like, aten::empty_strided, aten::empty_permuted,
         aten::new_empty, aten::new_empty_strided]
    function: zeros
    complex: true
  - {op: [aten::ones, aten::ones_like, aten::new_ones], function: ones, complex: true}
  - {op: [aten::full, aten::full_like, aten::new_full], function: full, complex: true}
  - {op: aten::scalar_tensor, function: scalar_tensor, complex: true}

  - {op: [aten::arange, aten::arange.start, aten::arange.start_step], function: arange}
  - {op: aten::_dim_arange, formula: "arange(like.shape[dim])", complex: true}
  - {op: [aten::range, aten::range.step], function: range}
  - op: [aten::linspace, aten::linspace.Scalar_Tensor, aten::linspace.Tensor_Scalar,
         aten::linspace.Tensor_Tensor]
    function: linspace
    complex: true
  - op: [aten::logspace, aten::logspace.Scalar_Tensor, aten::logspace.Tensor_Scalar,
         aten::logspace.Tensor_Tensor]
    function: logspace
    complex: true

  - {op: [aten::eye, aten::eye.m], function: eye}
  - {op: [aten::tril_indices, aten::triu_indices], function: triangle_indices}
  - {op: aten::one_hot, function: one_hot}
