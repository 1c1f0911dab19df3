signatures:
  - "opweave::narrow_scatter(Tensor self, Tensor src, int dim, SymInt start) -> Tensor"
ops:
  - op: aten::select.int
    function: select
    complex: parts
    inverse: "select_scatter(self, result, dim, index)"
  - {op: aten::select_copy.int, function: select, complex: parts}
  - {op: aten::select_scatter, function: select_scatter, complex: parts}

  - op: aten::slice.Tensor
    function: slice
    complex: parts
    inverse: "slice_scatter(self, result, dim, start, end, step)"
  - {op: aten::slice_copy.Tensor, function: slice, complex: parts}
  - {op: aten::slice_scatter, function: slice_scatter, complex: parts}

  - op: aten::narrow
    function: narrow
    complex: parts
    inverse: "opweave::narrow_scatter(self, result, dim, start)"
  - op: aten::narrow.Tensor
    function: narrow
    complex: parts
    inverse: "opweave::narrow_scatter(self, result, dim, item(start))"
  - {op: aten::narrow_copy, function: narrow, complex: parts}
  - {op: opweave::narrow_scatter, function: narrow_scatter, complex: parts}

  - op: aten::diagonal
    function: diagonal
    complex: parts
    inverse: "diagonal_scatter(self, result, offset, dim1, dim2)"
  - op: aten::linalg_diagonal
    formula: "diagonal(A, offset, dim1, dim2)"
    complex: true
    inverse: "diagonal_scatter(A, result, offset, dim1, dim2)"
  - {op: aten::diagonal_copy, function: diagonal, complex: parts}
  - {op: aten::diagonal_scatter, function: diagonal_scatter, complex: parts}
  - {op: aten::fill_diagonal_, function: fill_diagonal, complex: parts}

  # Elements may repeat in these views, so they have no inverse.
  - {op: [aten::unfold, aten::unfold_copy], function: unfold, complex: parts}
  - {op: [aten::as_strided, aten::as_strided_copy], function: as_strided, complex: parts}
  - {op: aten::as_strided_scatter, function: as_strided_scatter, complex: parts}
