ops:
  - op: [aten::linalg_lu_factor, aten::linalg_lu_factor_ex, aten::_lu_with_info]
    function: lu_factor
    complex: true
  - {op: aten::linalg_lu, function: lu, complex: true}
  - {op: aten::lu_unpack, function: lu_unpack, complex: true}
  - {op: [aten::cholesky, aten::linalg_cholesky, aten::linalg_cholesky_ex], function: cholesky, complex: true}
  - {op: aten::geqrf, function: geqrf, complex: true}
  - {op: [aten::linalg_householder_product, aten::orgqr], function: householder_product, complex: true}
  - {op: aten::ormqr, function: ormqr, complex: true}
  - {op: aten::linalg_qr, function: qr, complex: true}
  - {op: aten::qr, formula: "linalg_qr(self, 'reduced')", when: {some: true}, complex: true}
  - {op: aten::qr, formula: "linalg_qr(self, 'complete')", when: {some: false}, complex: true}
