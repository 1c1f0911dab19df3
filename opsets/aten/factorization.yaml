ops:
  - op: [aten::linalg_lu_factor, aten::linalg_lu_factor_ex, aten::_lu_with_info]
    function: lu_factor
  - {op: aten::linalg_lu, function: lu}
  - {op: aten::lu_unpack, function: lu_unpack}
  - {op: [aten::cholesky, aten::linalg_cholesky, aten::linalg_cholesky_ex], function: cholesky}
  - {op: aten::geqrf, function: geqrf}
  - {op: [aten::linalg_householder_product, aten::orgqr], function: householder_product}
  - {op: aten::ormqr, function: ormqr}
  - {op: aten::linalg_qr, function: qr}
  - {op: aten::qr, formula: "linalg_qr(self, 'reduced')", when: {some: true}}
  - {op: aten::qr, formula: "linalg_qr(self, 'complete')", when: {some: false}}
