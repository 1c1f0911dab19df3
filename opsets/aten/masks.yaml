ops:
  - {op: [aten::masked_fill.Scalar, aten::masked_fill.Tensor], function: masked_fill, complex: parts}
  - {op: aten::masked_select, function: masked_select, complex: parts}
  - {op: aten::masked_scatter, function: masked_scatter, complex: parts}
  - {op: [aten::nonzero, aten::argwhere], function: nonzero, complex: true}
  - {op: [aten::nonzero_numpy, aten::where], function: nonzero_by_axis, complex: true}
  - {op: aten::nonzero_static, function: nonzero_static, complex: true}
