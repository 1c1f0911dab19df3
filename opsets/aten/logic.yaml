ops:
  - {op: aten::logical_not, function: logical_not, complex: true}
  - {op: aten::logical_and, function: logical_and, complex: true}
  - {op: aten::logical_or, function: logical_or, complex: true}
  - {op: aten::logical_xor, function: logical_xor, complex: true}
  - {op: aten::bitwise_not, when: {self: {dtype: bool}}, node: Not}
  - {op: aten::bitwise_not, node: BitwiseNot}
  - op: [aten::bitwise_and.Tensor, aten::bitwise_and.Scalar, aten::bitwise_and.Scalar_Tensor,
         aten::__and__.Tensor, aten::__and__.Scalar]
    function: bitwise_and
    promote: common
  - op: [aten::bitwise_or.Tensor, aten::bitwise_or.Scalar, aten::bitwise_or.Scalar_Tensor,
         aten::__or__.Tensor, aten::__or__.Scalar]
    function: bitwise_or
    promote: common
  - op: [aten::bitwise_xor.Tensor, aten::bitwise_xor.Scalar, aten::bitwise_xor.Scalar_Tensor,
         aten::__xor__.Tensor, aten::__xor__.Scalar]
    function: bitwise_xor
    promote: common
  - op: [aten::bitwise_left_shift.Tensor, aten::bitwise_left_shift.Tensor_Scalar,
         aten::bitwise_left_shift.Scalar_Tensor, aten::__lshift__.Tensor, aten::__lshift__.Scalar]
    function: shift_left
    promote: common
  - op: [aten::bitwise_right_shift.Tensor, aten::bitwise_right_shift.Tensor_Scalar,
         aten::bitwise_right_shift.Scalar_Tensor, aten::__rshift__.Tensor, aten::__rshift__.Scalar]
    function: shift_right
    promote: common
  - {op: aten::hash_tensor, function: hash_tensor, when: {mode: 0}}
