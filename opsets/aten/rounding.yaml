ops:
  - op: [aten::floor, aten::ceil, aten::round, aten::trunc, aten::fix]
    when: {self: {dtype: [integer, bool]}}
    formula: self
  - {op: aten::floor, node: Floor}
  - {op: aten::ceil, node: Ceil}
  - {op: aten::round, node: Round}
  - {op: [aten::round.decimals, aten::special_round], function: round_decimals, compute: float32}
  - {op: [aten::trunc, aten::fix], formula: "where(self > 0, floor(self), ceil(self))"}
  - {op: aten::frac, formula: "self - trunc(self)"}

  # Only its reciprocal shows the sign of a zero.
  - {op: aten::signbit, when: {self: {dtype: floating}}, formula: "self + reciprocal(self) < 0"}
  - {op: aten::signbit, formula: "self < 0"}
  - {op: [aten::copysign.Tensor, aten::copysign.Scalar], function: copysign, promote: float}
  - {op: aten::ldexp.Tensor, function: ldexp}
  - {op: aten::frexp.Tensor, function: frexp, compute: float32}
  - {op: aten::nextafter, function: nextafter, promote: common}
