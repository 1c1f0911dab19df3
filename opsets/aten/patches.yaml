ops:
  - {op: aten::im2col, function: im2col, complex: parts}
  - {op: aten::col2im, function: col2im, complex: parts}
