ops:
  - op: [aten::i0, aten::special_i0, aten::special_i1, aten::special_modified_bessel_i0,
         aten::special_modified_bessel_i1]
    function: bessel_i
    promote: float
    compute: float32
  - op: [aten::special_i0e, aten::special_i1e]
    function: scaled_bessel_i
    promote: float
    compute: float32
  - op: [aten::special_modified_bessel_k0, aten::special_modified_bessel_k1]
    function: bessel_k
    promote: float
    compute: float32
  - op: [aten::special_scaled_modified_bessel_k0, aten::special_scaled_modified_bessel_k1]
    function: scaled_bessel_k
    promote: float
    compute: float32
  - op: [aten::special_bessel_j0, aten::special_bessel_j1]
    function: bessel_j
    promote: float
    compute: float32
  - op: [aten::special_bessel_y0, aten::special_bessel_y1]
    function: bessel_y
    promote: float
    compute: float32
  - op: aten::special_spherical_bessel_j0
    formula: "where(x == 0, 1, where(isinf(x), 0, sin(x) / x))"
    promote: float
    compute: float32
  - {op: aten::special_airy_ai, function: airy_ai, promote: float, compute: float32}
