ops:
  - op: [aten::matmul, aten::linalg_matmul, aten::mm, aten::mm.dtype, aten::bmm, aten::bmm.dtype,
         aten::mv, aten::dot]
    function: matmul
    complex: true
  - {op: aten::_int_mm, function: int_mm}
  - {op: aten::linear, function: linear, complex: true}
  - op: [aten::addmm, aten::addmm.dtype, aten::addmv, aten::baddbmm, aten::baddbmm.dtype]
    function: addmm
    complex: true
  - op: aten::_addmm_activation
    when: {use_gelu: false}
    formula: "relu(addmm(self, mat1, mat2, beta=beta, alpha=alpha))"
  - op: aten::_addmm_activation
    when: {use_gelu: true}
    formula: "gelu(addmm(self, mat1, mat2, beta=beta, alpha=alpha))"
  - {op: aten::addbmm, function: addbmm, compute: float32, complex: true}
  - {op: aten::addr, function: addr, complex: true}
  - {op: [aten::linalg_multi_dot, aten::chain_matmul], function: multi_dot, complex: true}
  - {op: aten::vdot, formula: "dot(conj_physical(self), other)", complex: true}
  - {op: aten::linalg_vecdot, formula: "sum(conj_physical(x) * y, [dim])", compute: float32, complex: true}
  - {op: [aten::outer, aten::ger], formula: "unsqueeze(self, 1) * vec2", complex: true}
  - {op: aten::kron, function: kron, complex: true}
  - {op: [aten::cross, aten::linalg_cross], function: cross, compute: float32, complex: true}
