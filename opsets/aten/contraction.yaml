ops:
  # With one operand and nothing to sum, the result is a view.
  - {op: aten::einsum, when: {tensors: {length: 1}}, function: einsum, complex: true, aliases: tensors, aliases_if: einsum_is_view}
  - {op: aten::einsum, function: einsum, complex: true}
  - {op: aten::tensordot, function: tensordot, complex: true}
  - {op: aten::inner, when: {self: {rank: 0}}, formula: "self * other", complex: true}
  - {op: aten::inner, when: {other: {rank: 0}}, formula: "self * other", complex: true}
  - {op: aten::inner, formula: "tensordot(self, other, [-1], [-1])", complex: true}
  - {op: aten::_trilinear, function: trilinear}
  - op: aten::bilinear
    when: {bias: null}
    formula: "einsum('...i,oij,...j->...o', [input1, weight, input2])"
  - {op: aten::bilinear, when: {bias: {not: null}}, formula: "einsum('...i,oij,...j->...o', [input1, weight, input2]) + bias"}
patterns:
  # In 16 bits PyTorch rounds each product, which a MatMul does not.
  - match: "sum.dim_IntList(a * b, dim, keepdim)"
    when: {a: &factor {dtype: [float32, float64], rank: {min: 2}}, b: *factor, dim: {not: null}}
    function: sum_of_spread_product
