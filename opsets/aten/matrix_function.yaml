ops:
  - {op: [aten::matrix_power, aten::linalg_matrix_power], function: matrix_power}
  - {op: [aten::matrix_exp, aten::linalg_matrix_exp], function: matrix_exp, compute: float32}
