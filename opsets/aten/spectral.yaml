ops:
  - {op: [aten::linalg_svd, aten::_linalg_svd], function: linalg_svd, complex: true}
  - {op: aten::svd, function: svd, complex: true}
  - {op: aten::linalg_svdvals, formula: "linalg_svd(A, False)[1]", complex: true}
  - {op: [aten::linalg_eigh, aten::_linalg_eigh], function: eigh, complex: true}
  - {op: aten::linalg_eigvalsh, formula: "linalg_eigh(self, UPLO)[0]", complex: true}
  - {op: aten::linalg_matrix_sqrth, function: matrix_root, complex: true}
  - {op: aten::linalg_polar, function: polar_factors, complex: true}
  - op: [aten::pinverse, aten::linalg_pinv, aten::linalg_pinv.atol_rtol_float,
         aten::linalg_pinv.atol_rtol_tensor, aten::linalg_pinv.rcond_tensor]
    function: pinv
    complex: true
  - op: [aten::linalg_matrix_rank, aten::linalg_matrix_rank.atol_rtol_float,
         aten::linalg_matrix_rank.atol_rtol_tensor, aten::linalg_matrix_rank.tol_tensor]
    function: matrix_rank
    complex: true
  - {op: [aten::linalg_cond, aten::linalg_cond.p_str], function: condition_number, complex: true}
  - {op: aten::linalg_lstsq, function: lstsq, complex: true}
