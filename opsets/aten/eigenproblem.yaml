ops:
  - {op: aten::linalg_eig, function: eig, complex: true}
  - {op: [aten::linalg_eigvals, aten::_linalg_eigvals], function: eigvals, complex: true}
