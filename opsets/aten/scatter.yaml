ops:
  - {op: [aten::scatter.src, aten::scatter.value, aten::scatter_add], function: scatter, complex: parts}
  - op: &reducing [aten::scatter.reduce, aten::scatter.value_reduce, aten::scatter_reduce.two]
    when: {reduce: {in: [add, sum, mean]}}
    function: scatter
    compute: float32
    complex: parts
  - {op: *reducing, function: scatter}

  - op: [aten::index_copy, aten::index_fill.int_Scalar, aten::index_fill.int_Tensor]
    function: index_copy
    complex: parts
  - {op: aten::index_add, function: index_add, complex: true}
  - {op: aten::index_reduce, function: index_reduce, compute: float32}
  - {op: aten::put, function: put, complex: parts}
  - {op: aten::segment_reduce, function: segment_reduce, compute: float32}
