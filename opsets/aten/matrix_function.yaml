ops:
  - {op: [aten::matrix_power, aten::linalg_matrix_power], function: matrix_power, complex: true}
  # In 16 bits PyTorch's own result is NaN, or far off.
  - {op: [aten::matrix_exp, aten::linalg_matrix_exp], function: matrix_exp, when: {self: {dtype: [float32, float64, complex]}}, complex: true}
