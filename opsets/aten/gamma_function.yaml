ops:
  - {op: [aten::lgamma, aten::special_gammaln], function: lgamma, promote: float, compute: float32}
  - op: [aten::mvlgamma, aten::special_multigammaln]
    function: mvlgamma
    promote: float
    compute: float32
  - op: [aten::digamma, aten::special_digamma, aten::special_psi]
    function: digamma
    promote: float
    compute: float32
  - op: [aten::polygamma, aten::special_polygamma]
    function: polygamma
    promote: float
    compute: float32
  - op: [aten::special_zeta, aten::special_zeta.self_scalar, aten::special_zeta.other_scalar]
    function: zeta
    promote: float
    compute: float32
  - {op: [aten::igamma, aten::special_gammainc], function: igamma, promote: float}
  - {op: [aten::igammac, aten::special_gammaincc], function: igammac, promote: float}
