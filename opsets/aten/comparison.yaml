ops:
  - op: &eq [aten::eq.Tensor, aten::eq.Scalar]
    node: Equal
    inputs: [self, other]
    promote: common
  - {op: *eq, function: complex_eq, complex: true}
  - op: [aten::ne.Tensor, aten::ne.Scalar, aten::not_equal.Tensor, aten::not_equal.Scalar]
    formula: "~(self == other)"
    complex: true
  - op: [aten::lt.Tensor, aten::lt.Scalar, aten::less.Tensor, aten::less.Scalar]
    node: Less
    inputs: [self, other]
    promote: common
  - op: [aten::le.Tensor, aten::le.Scalar, aten::less_equal.Tensor, aten::less_equal.Scalar]
    node: LessOrEqual
    inputs: [self, other]
    promote: common
  - op: [aten::gt.Tensor, aten::gt.Scalar, aten::greater.Tensor, aten::greater.Scalar]
    node: Greater
    inputs: [self, other]
    promote: common
  - op: [aten::ge.Tensor, aten::ge.Scalar, aten::greater_equal.Tensor, aten::greater_equal.Scalar]
    node: GreaterOrEqual
    inputs: [self, other]
    promote: common
  - {op: aten::isclose, function: isclose, complex: true}
  - {op: aten::allclose, function: allclose, complex: true}
  - {op: aten::equal, function: equal, complex: true}
  - {op: aten::is_nonzero, function: is_nonzero, complex: true}

  - op: [aten::isnan, aten::isinf, aten::isposinf, aten::isneginf]
    when: {self: {dtype: [integer, bool]}}
    function: all_false
  - {op: aten::isnan, node: IsNaN}
  - {op: aten::isinf, node: IsInf}
  - {op: aten::isposinf, node: IsInf, attributes: {detect_negative: 0}}
  - {op: aten::isneginf, node: IsInf, attributes: {detect_positive: 0}}
  - {op: aten::isfinite, when: {self: {dtype: [integer, bool]}}, function: all_true}
  - {op: aten::isfinite, formula: "abs(self) < inf"}
  - {op: aten::isreal, function: all_true}

  - op: [aten::where.self, aten::where.ScalarSelf, aten::where.ScalarOther, aten::where.Scalar]
    function: where
    complex: true
  - {op: [aten::maximum, aten::max.other], node: Max, promote: common}
  - {op: [aten::minimum, aten::min.other], node: Min, promote: common}
  - {op: aten::fmax, formula: "where((self >= other) | (other != other), self, other)", promote: common}
  - {op: aten::fmin, formula: "where((self <= other) | (other != other), self, other)", promote: common}
  - op: [aten::clamp, aten::clamp.Tensor, aten::clip, aten::clip.Tensor, aten::clamp_min,
         aten::clamp_min.Tensor, aten::clamp_max, aten::clamp_max.Tensor]
    function: clamp
  - {op: aten::heaviside, formula: "where(self == 0, values, self > 0)", promote: common}
  - {op: aten::nan_to_num, function: nan_to_num, complex: parts}
