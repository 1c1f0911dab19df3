ops:
  - {op: aten::index_select, function: index_select, complex: parts}
  - {op: aten::gather, function: gather, complex: parts}
  - {op: aten::take, function: take, complex: parts}
  - {op: aten::take_along_dim, function: take_along_dim, complex: parts}
