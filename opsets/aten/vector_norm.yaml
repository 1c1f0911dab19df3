ops:
  - op: [aten::linalg_vector_norm, aten::norm.Scalar, aten::norm.ScalarOpt_dim,
         aten::norm.ScalarOpt_dtype, aten::norm.ScalarOpt_dim_dtype, aten::frobenius_norm.dim]
    function: vector_norm
    complex: true
  - {op: aten::linalg__powsum, function: power_sum, complex: true}
  - {op: [aten::linalg_matrix_norm, aten::linalg_matrix_norm.str_ord], function: matrix_norm, complex: true}
  - {op: [aten::linalg_norm, aten::linalg_norm.ord_str], function: linalg_norm, complex: true}
  - {op: aten::nuclear_norm, formula: "linalg_matrix_norm(self, 'nuc', [-2, -1], keepdim)"}
  - {op: aten::nuclear_norm.dim, formula: "linalg_matrix_norm(self, 'nuc', dim, keepdim)"}
  - {op: aten::renorm, function: renorm, compute: float32, complex: true}
  - {op: aten::norm_except_dim, function: norm_except_dim}
  - {op: aten::_weight_norm, formula: "v * (g / norm_except_dim(v, 2, dim))", compute: float32}
  - {op: aten::_weight_norm_interface, function: weight_norm_interface}
