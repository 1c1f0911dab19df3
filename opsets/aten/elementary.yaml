ops:
  - {op: aten::sqrt, node: Sqrt, promote: float}
  - {op: aten::exp, node: Exp, promote: float}
  - {op: aten::log, node: Log, promote: float}
  - {op: aten::sin, node: Sin, promote: float}
  - {op: aten::cos, node: Cos, promote: float}
  - {op: aten::tan, node: Tan, promote: float}
  - {op: aten::sinh, node: Sinh, promote: float}
  - {op: aten::cosh, node: Cosh, promote: float}
  - {op: aten::tanh, node: Tanh, promote: float}
  - {op: [aten::asin, aten::arcsin], node: Asin, promote: float}
  - {op: [aten::acos, aten::arccos], node: Acos, promote: float}
  - {op: [aten::atan, aten::arctan], node: Atan, promote: float}
  - {op: [aten::asinh, aten::arcsinh], node: Asinh, promote: float}
  - {op: [aten::acosh, aten::arccosh], node: Acosh, promote: float}
  - {op: [aten::atanh, aten::arctanh], node: Atanh, promote: float}
  - {op: aten::rsqrt, formula: "reciprocal(sqrt(self))", complex: true}
  - {op: [aten::exp2, aten::special_exp2], formula: "2.0 ** self", promote: float, complex: true}
  # Unlike exp(x) - 1, this cancels nowhere.
  - op: [aten::expm1, aten::special_expm1]
    formula: "tanh(self * 0.5) * (exp(self) + 1)"
    promote: float
    compute: float32
  - {op: [aten::log1p, aten::special_log1p], function: log1p, promote: float, compute: float32}
  - {op: aten::log2, function: log2, promote: float, compute: float32}
  - {op: aten::log10, function: log10, promote: float, compute: float32}
  - {op: aten::logaddexp, function: logaddexp, promote: float, compute: float32}
  - {op: aten::logaddexp2, function: logaddexp2, promote: float, compute: float32}
  - {op: [aten::logit, aten::special_logit], function: logit, promote: float, compute: float32}
  - {op: [aten::atan2, aten::arctan2], function: atan2, promote: float, compute: float32}
  - {op: aten::hypot, function: hypot, promote: float, compute: float32}
  - {op: aten::deg2rad, formula: "self * (pi / 180)", promote: float}
  - {op: aten::rad2deg, formula: "self * (180 / pi)", promote: float}
  - op: [aten::sinc, aten::special_sinc]
    formula: "where(self == 0, 1, sin(self * pi) / (self * pi))"
    promote: float
    compute: float32
    complex: true
  - op: [aten::xlogy.Tensor, aten::xlogy.Scalar_Self, aten::xlogy.Scalar_Other,
         aten::special_xlogy, aten::special_xlogy.self_scalar, aten::special_xlogy.other_scalar]
    formula: "where((self == 0) & (other == other), 0, self * log(other))"
    promote: float
    compute: float32
  - op: [aten::special_xlog1py, aten::special_xlog1py.self_scalar,
         aten::special_xlog1py.other_scalar]
    formula: "where((self == 0) & (other == other), 0, self * log1p(other))"
    promote: float
    compute: float32
  - op: aten::special_entr
    formula: "where(self < 0, -inf, where(self == 0, 0, -self * log(self)))"
    promote: float
    compute: float32
