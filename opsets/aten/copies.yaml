signatures:
  - "prims::copy_strided(Tensor a, SymInt[] stride) -> Tensor"
ops:
  - op: &casts [aten::to.dtype, aten::to.dtype_layout, aten::to.device, aten::to.other]
    when: {copy: true}
    function: to
    complex: true
    aliases: none
  - {op: *casts, function: to, complex: true, aliases_if: unchanged, inverse: result}
  - op: [aten::type_as, aten::to_dense]
    function: to
    complex: true
    aliases: self
    aliases_if: unchanged
    inverse: result
  - {op: aten::_to_copy, function: to, complex: true}
  - {op: aten::contiguous, formula: self, complex: true, aliases_if: unchanged, inverse: result}
  - {op: [aten::clone, aten::_lazy_clone], formula: self, complex: true}
  - {op: prims::copy_strided, formula: a, complex: true}

  - {op: aten::view.dtype, function: view_dtype, complex: true, inverse: "view.dtype(result, self.dtype)"}
  - {op: aten::view_copy.dtype, function: view_dtype, complex: true}

  - {op: [aten::copy, aten::fill.Scalar, aten::fill.Tensor], function: copy, complex: true}
  - {op: aten::zero, formula: "zeros_like(self)", complex: true}
