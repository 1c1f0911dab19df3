ops:
  - {op: aten::linalg_solve_triangular, function: solve_triangular, complex: true}
  - {op: aten::triangular_solve, function: triangular_solve, complex: true}
  - {op: aten::linalg_lu_solve, function: lu_solve, complex: true}
  - {op: aten::lu_solve, formula: "linalg_lu_solve(LU_data, LU_pivots, self)", complex: true}
  - {op: aten::_linalg_solve_ex, function: solve, complex: true}
  - {op: aten::linalg_solve, formula: "_linalg_solve_ex(A, B, left=left)[0]", complex: true}
  - op: aten::linalg_solve_ex
    formula: "(linalg_solve(A, B, left=left), linalg_lu_factor_ex(A)[2])"
    complex: true
  - {op: [aten::inverse, aten::linalg_inv, aten::linalg_inv_ex], function: inverse, complex: true}
  - {op: [aten::cholesky_solve, aten::_cholesky_solve_helper], function: cholesky_solve, complex: true}
  - {op: aten::cholesky_inverse, function: cholesky_inverse, complex: true}
  - {op: aten::linalg_tensorinv, function: tensorinv, complex: true}
  - {op: aten::linalg_tensorsolve, function: tensorsolve, complex: true}

  - {op: aten::linalg_det, node: Det, when: {A: {dtype: float32}}}
  - {op: aten::linalg_det, formula: "_linalg_det(A)[0]", complex: true}
  - {op: aten::det, formula: "linalg_det(self)", complex: true}
  - {op: aten::_linalg_det, function: det, complex: true}
  - {op: aten::_linalg_slogdet, function: slogdet, complex: true}
  - {op: aten::linalg_slogdet, formula: "(_linalg_slogdet(A)[0], _linalg_slogdet(A)[1])", complex: true}
  - {op: aten::slogdet, formula: "linalg_slogdet(self)", complex: true}
  - {op: aten::logdet, when: {self: {dtype: complex}}, formula: "log(slogdet(self)[0]) + slogdet(self)[1]", complex: true}
  - {op: aten::logdet, formula: "where(slogdet(self)[0] < 0, nan, slogdet(self)[1])"}
