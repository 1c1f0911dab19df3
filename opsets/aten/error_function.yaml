ops:
  - {op: &erf [aten::erf, aten::special_erf], finite: true, node: Erf, promote: float}
  # ONNX Runtime's Erf turns NaN into 1.
  - op: *erf
    formula: "where(isnan(self), self, onnx::Erf(self))"
    promote: float
  - {op: [aten::erfc, aten::special_erfc], function: erfc, promote: float, compute: float32}
  - {op: aten::special_erfcx, function: erfcx, promote: float, compute: float32}
  - {op: [aten::erfinv, aten::special_erfinv], function: erfinv, promote: float, compute: float32}
  - op: aten::special_ndtr
    formula: "(1 + erf(self * 0.7071067811865476)) * 0.5"
    promote: float
    compute: float32
  - {op: aten::special_ndtri, function: ndtri, promote: float, compute: float32}
  - {op: aten::special_log_ndtr, function: log_ndtr, promote: float, compute: float32}
