ops:
  - {op: [aten::add.Tensor, aten::add.Scalar], function: add}
  - {op: [aten::add.Tensor, aten::add.Scalar], function: complex_add, complex: true}
  - op: &sub [aten::sub.Tensor, aten::sub.Scalar, aten::subtract.Tensor, aten::subtract.Scalar]
    function: sub
  - {op: *sub, function: complex_sub, complex: true}
  - {op: [aten::rsub.Tensor, aten::rsub.Scalar], formula: "sub.Tensor(other, self, alpha=alpha)", complex: true}
  - op: &mul [aten::mul.Tensor, aten::mul.Scalar, aten::multiply.Tensor, aten::multiply.Scalar]
    function: mul
  - {op: *mul, function: complex_mul, complex: true}
  - op: &div [aten::div.Tensor, aten::div.Scalar, aten::divide.Tensor, aten::divide.Scalar,
              aten::true_divide.Tensor, aten::true_divide.Scalar]
    function: true_divide
  - {op: *div, function: complex_div, complex: true}
  - op: &div_mode [aten::div.Tensor_mode, aten::div.Scalar_mode, aten::divide.Tensor_mode,
                   aten::divide.Scalar_mode]
    when: {rounding_mode: null}
    formula: "div.Tensor(self, other)"
    complex: true
  - {op: *div_mode, when: {rounding_mode: floor}, function: floor_divide}
  - {op: *div_mode, when: {rounding_mode: trunc}, function: trunc_divide}
  - {op: [aten::floor_divide, aten::floor_divide.Scalar], function: floor_divide}
  - op: [aten::fmod.Tensor, aten::fmod.Scalar]
    node: Mod
    inputs: [self, other]
    attributes: {fmod: 1}
    promote: common
  - {op: [aten::remainder.Tensor, aten::remainder.Scalar, aten::remainder.Scalar_Tensor], function: remainder}
  - {op: &pow [aten::pow.Tensor_Tensor, aten::pow.Tensor_Scalar, aten::pow.Scalar], function: pow}
  - {op: *pow, function: complex_pow, complex: true}
  - op: [aten::float_power.Tensor_Tensor, aten::float_power.Tensor_Scalar, aten::float_power.Scalar]
    function: float_power
    complex: true
  - {op: aten::square, formula: "self ** 2", complex: true}
  - {op: aten::gcd, function: gcd, promote: common}
  - {op: aten::lcm, formula: "abs(self // clamp_min(gcd(self, other), 1) * other)", promote: common}

  - {op: aten::positive, formula: self, complex: true, inverse: result}
  - {op: &neg [aten::neg, aten::negative], when: {self: {dtype: uint8}}, formula: "0 - self"}
  - {op: *neg, node: Neg, complex: parts}
  - {op: [aten::abs, aten::absolute], node: Abs}
  - {op: aten::reciprocal, node: Reciprocal, promote: float}
  - {op: &sign [aten::sign, aten::sgn], when: {self: {dtype: bool}}, formula: self}
  - {op: *sign, when: {self: {dtype: integer}}, node: Sign}
  - {op: *sign, finite: true, node: Sign}
  - {op: *sign, formula: "where(isnan(self), 0, onnx::Sign(self))"}

  - {op: aten::addcmul, formula: "self + tensor1 * value * tensor2", promote: common, compute: float32, complex: true}
  - {op: aten::addcdiv, formula: "self + tensor1 * value / tensor2", promote: common, compute: float32, complex: true}
  - {op: [aten::lerp.Scalar, aten::lerp.Tensor], function: lerp, complex: true}
  - {op: [aten::_add_relu.Tensor, aten::_add_relu.Scalar], formula: "relu(add(self, other, alpha=alpha))"}
