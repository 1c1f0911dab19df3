ops:
  - {op: [aten::linalg_svd, aten::_linalg_svd], function: linalg_svd}
  - {op: aten::svd, function: svd}
  - {op: aten::linalg_svdvals, formula: "linalg_svd(A, False)[1]"}
  - {op: [aten::linalg_eigh, aten::_linalg_eigh], function: eigh}
  - {op: aten::linalg_eigvalsh, formula: "linalg_eigh(self, UPLO)[0]"}
  - {op: aten::linalg_matrix_sqrth, function: matrix_root}
  - {op: aten::linalg_polar, function: polar_factors}
  - op: [aten::pinverse, aten::linalg_pinv, aten::linalg_pinv.atol_rtol_float,
         aten::linalg_pinv.atol_rtol_tensor, aten::linalg_pinv.rcond_tensor]
    function: pinv
  - op: [aten::linalg_matrix_rank, aten::linalg_matrix_rank.atol_rtol_float,
         aten::linalg_matrix_rank.atol_rtol_tensor, aten::linalg_matrix_rank.tol_tensor]
    function: matrix_rank
  - {op: [aten::linalg_cond, aten::linalg_cond.p_str], function: condition_number}
