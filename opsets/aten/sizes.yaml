ops:
  - {op: [aten::size.int, aten::sym_size.int], formula: "self.shape[dim]", complex: true}
  - {op: aten::dim, formula: "self.ndim", complex: true}
  - {op: [aten::numel, aten::sym_numel], function: numel, complex: true}
  - {op: [aten::item, aten::_local_scalar_dense], function: item}
  - {op: aten::_shape_as_tensor, function: shape_as_tensor, complex: true}
  - {op: aten::is_floating_point, function: is_floating_point, complex: true}
  - {op: aten::is_complex, function: is_complex, complex: true}
  - {op: aten::is_signed, function: is_signed, complex: true}
  - {op: aten::is_same_size, function: is_same_size, complex: true}
