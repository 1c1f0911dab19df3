ops:
  - {op: aten::complex, function: complex_from_parts}
  - {op: aten::polar, formula: "complex(abs * cos(angle), abs * sin(angle))"}
  - {op: aten::real, when: &complex {self: {dtype: complex}}, function: real, complex: true, inverse: "complex(result, imag(self))"}
  - {op: aten::real, formula: self, inverse: result}
  - {op: aten::imag, function: imag, complex: true, inverse: "complex(real(self), result)"}
  - {op: [aten::conj, aten::_conj], function: conj, complex: true, inverse: "conj_physical(result)"}
  - {op: [aten::_conj_physical, aten::_conj_copy], function: conj, complex: true}
  - {op: aten::conj_physical, when: *complex, function: conj, complex: true, aliases: none}
  - {op: aten::conj_physical, formula: self, aliases: self, inverse: result}
  - {op: aten::_neg_view, formula: "-self", complex: true, inverse: "-result"}
  - {op: aten::_neg_view_copy, formula: "-self", complex: true}
  # These copy a tensor whose conjugation or negation is pending, which a program does not record.
  - {op: aten::resolve_conj, when: *complex, formula: self, complex: true, aliases: self, aliases_if: unknown}
  - {op: aten::resolve_conj, formula: self, inverse: result}
  - {op: aten::resolve_neg, formula: self, complex: true, aliases: self, aliases_if: unknown}
  - op: aten::view_as_real
    formula: "stack([real(self), imag(self)], -1)"
    complex: true
    inverse: "view_as_complex(result)"
  - {op: aten::view_as_complex, function: view_as_complex, inverse: "view_as_real(result)"}
  - {op: aten::view_as_real_copy, formula: "view_as_real(self)", complex: true}
  - {op: aten::view_as_complex_copy, function: view_as_complex}

  - {op: aten::angle, formula: "where(self < 0, pi, clamp(self, 0, 0))", promote: float}
  - {op: aten::angle, when: *complex, formula: "atan2(imag(self), real(self))", complex: true}
  - {op: [aten::abs, aten::absolute], when: *complex, formula: "hypot(real(self), imag(self))", complex: true}
  - {op: aten::sgn, when: *complex, formula: "where(self == 0, 0, self / abs(self))", complex: true}
  - {op: aten::reciprocal, when: *complex, formula: "1 / self", complex: true}
  - {op: aten::exp, when: *complex, formula: "polar(exp(real(self)), imag(self))", complex: true}
  - {op: aten::log, when: *complex, formula: "complex(log(abs(self)), angle(self))", complex: true}
  - {op: aten::log2, when: *complex, formula: "log(self) / 0.6931471805599453", complex: true}
  - {op: aten::log10, when: *complex, formula: "log(self) / 2.302585092994046", complex: true}
  - {op: [aten::sigmoid, aten::special_expit], when: *complex, formula: "(tanh(self / 2) + 1) / 2", complex: true}
  - {op: aten::isreal, when: *complex, formula: "imag(self) == 0", complex: true}
  - {op: aten::isnan, when: *complex, formula: "isnan(real(self)) | isnan(imag(self))", complex: true}
  - {op: aten::isinf, when: *complex, formula: "isinf(real(self)) | isinf(imag(self))", complex: true}
  - {op: aten::isfinite, when: *complex, formula: "isfinite(real(self)) & isfinite(imag(self))", complex: true}
  - {op: aten::sqrt, when: *complex, function: complex_sqrt, complex: true}
  - {op: aten::expm1, when: *complex, function: complex_expm1, complex: true}
  - {op: aten::log1p, when: *complex, function: complex_log1p, complex: true}
  - {op: aten::sin, when: *complex, function: complex_sin, complex: true}
  - {op: aten::cos, when: *complex, function: complex_cos, complex: true}
  - {op: aten::tan, when: *complex, function: complex_tan, complex: true}
  - {op: aten::sinh, when: *complex, function: complex_sinh, complex: true}
  - {op: aten::cosh, when: *complex, function: complex_cosh, complex: true}
  - {op: aten::tanh, when: *complex, function: complex_tanh, complex: true}
