ops:
  - {op: aten::cumsum, function: cumsum, complex: true}
  - {op: aten::cumprod, function: cumprod, complex: true}
  - {op: aten::cummax, function: cummax}
  - {op: aten::cummin, function: cummin}
  - {op: [aten::logcumsumexp, aten::_logcumsumexp], function: logcumsumexp, compute: float32}
  - {op: [aten::vander, aten::linalg_vander], function: vander, complex: true}
