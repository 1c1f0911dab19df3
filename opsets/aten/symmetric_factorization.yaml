ops:
  - {op: [aten::linalg_ldl_factor, aten::linalg_ldl_factor_ex], function: ldl_factor}
  - {op: aten::linalg_ldl_solve, function: ldl_solve}
