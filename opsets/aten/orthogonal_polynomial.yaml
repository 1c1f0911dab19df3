ops:
  - op: [aten::special_chebyshev_polynomial_t, aten::special_chebyshev_polynomial_t.n_scalar,
         aten::special_chebyshev_polynomial_t.x_scalar, aten::special_chebyshev_polynomial_u,
         aten::special_chebyshev_polynomial_u.n_scalar,
         aten::special_chebyshev_polynomial_u.x_scalar, aten::special_chebyshev_polynomial_v,
         aten::special_chebyshev_polynomial_v.n_scalar,
         aten::special_chebyshev_polynomial_v.x_scalar, aten::special_chebyshev_polynomial_w,
         aten::special_chebyshev_polynomial_w.n_scalar,
         aten::special_chebyshev_polynomial_w.x_scalar, aten::special_shifted_chebyshev_polynomial_t,
         aten::special_shifted_chebyshev_polynomial_t.n_scalar,
         aten::special_shifted_chebyshev_polynomial_t.x_scalar,
         aten::special_shifted_chebyshev_polynomial_u,
         aten::special_shifted_chebyshev_polynomial_u.n_scalar,
         aten::special_shifted_chebyshev_polynomial_u.x_scalar,
         aten::special_shifted_chebyshev_polynomial_v,
         aten::special_shifted_chebyshev_polynomial_v.n_scalar,
         aten::special_shifted_chebyshev_polynomial_v.x_scalar,
         aten::special_shifted_chebyshev_polynomial_w,
         aten::special_shifted_chebyshev_polynomial_w.n_scalar,
         aten::special_shifted_chebyshev_polynomial_w.x_scalar]
    function: chebyshev_polynomial
    promote: float
    compute: float32
  - op: [aten::special_hermite_polynomial_h, aten::special_hermite_polynomial_h.n_scalar,
         aten::special_hermite_polynomial_h.x_scalar, aten::special_hermite_polynomial_he,
         aten::special_hermite_polynomial_he.n_scalar, aten::special_hermite_polynomial_he.x_scalar]
    function: hermite_polynomial
    promote: float
    compute: float32
  - op: [aten::special_laguerre_polynomial_l, aten::special_laguerre_polynomial_l.n_scalar,
         aten::special_laguerre_polynomial_l.x_scalar]
    function: laguerre_polynomial
    promote: float
    compute: float32
  - op: [aten::special_legendre_polynomial_p, aten::special_legendre_polynomial_p.n_scalar,
         aten::special_legendre_polynomial_p.x_scalar]
    function: legendre_polynomial
    promote: float
    compute: float32
