ops:
  - {op: aten::linalg_solve_triangular, function: solve_triangular}
  - {op: aten::triangular_solve, function: triangular_solve}
  - {op: aten::linalg_lu_solve, function: lu_solve}
  - {op: aten::lu_solve, formula: "linalg_lu_solve(LU_data, LU_pivots, self)"}
  - {op: aten::_linalg_solve_ex, function: solve}
  - {op: aten::linalg_solve, formula: "_linalg_solve_ex(A, B, left=left)[0]"}
  - op: aten::linalg_solve_ex
    formula: "(linalg_solve(A, B, left=left), linalg_lu_factor_ex(A)[2])"
  - {op: [aten::inverse, aten::linalg_inv, aten::linalg_inv_ex], function: inverse}
  - {op: [aten::cholesky_solve, aten::_cholesky_solve_helper], function: cholesky_solve}
  - {op: aten::cholesky_inverse, function: cholesky_inverse}
  - {op: aten::linalg_tensorinv, function: tensorinv}
  - {op: aten::linalg_tensorsolve, function: tensorsolve}

  - {op: aten::linalg_det, node: Det, when: {A: {dtype: float32}}}
  - {op: aten::linalg_det, formula: "_linalg_det(A)[0]"}
  - {op: aten::det, formula: "linalg_det(self)"}
  - {op: aten::_linalg_det, function: det}
  - {op: aten::_linalg_slogdet, function: slogdet}
  - {op: aten::linalg_slogdet, formula: "(_linalg_slogdet(A)[0], _linalg_slogdet(A)[1])"}
  - {op: aten::slogdet, formula: "linalg_slogdet(self)"}
  - {op: aten::logdet, formula: "where(slogdet(self)[0] < 0, nan, slogdet(self)[1])"}
