# What the core must know of an op, beyond its signature and its translation.
ops:
  - {op: [aten::as_strided, aten::as_strided_copy, aten::as_strided_scatter], addresses_storage: true}
  - {op: aten::_assert_scalar, asserts: true}
  - {op: [aten::einsum, aten::tensordot], autocasts: true}
  - op: [aten::linalg_matrix_norm, aten::linalg_matrix_norm.str_ord, aten::linalg_norm,
         aten::linalg_norm.ord_str, aten::linalg_vector_norm]
    casts_result: true
  - {op: [aten::add.Scalar, aten::add.Tensor, aten::mul.Scalar, aten::mul.Tensor], commutes: true}
  - {op: [aten::fill.Scalar, aten::fill.Tensor, aten::zero], fills: true}
  - {op: [aten::sym_storage_offset, aten::sym_stride.int], reads_layout: true}
