"""Elementary and special functions, held to a relative error close to each dtype's rounding."""

import mpmath
import pytest
import torch
from kit import check, convert, run, save
from torch import inf, nan, special

TOLERANCES = {torch.float32: 3e-6, torch.float64: 2e-14}
WIDE = torch.cat([torch.logspace(-20, 0, 21), torch.linspace(1.05, 9, 24), torch.tensor([25, 70])])
SHARES = torch.cat([torch.logspace(-30, -1, 15), torch.linspace(0.11, 0.9999, 15)])
BOTH = torch.cat([WIDE, -WIDE])


def exact_ndtri(p):
    return mpmath.findroot(
        lambda x: mpmath.log(mpmath.ncdf(x) / p), float(special.ndtri(torch.tensor(float(p))))
    )


# The function, its exact value, where to try it, and the size against which a zero is measured.
FUNCTIONS = [
    (torch.log1p, mpmath.log1p, torch.cat([WIDE, -SHARES]), 0),
    (torch.expm1, mpmath.expm1, BOTH, 0),
    (torch.erfc, mpmath.erfc, BOTH, 1e-30),
    (special.erfcx, lambda x: mpmath.erfc(x) * mpmath.exp(x * x), BOTH.clamp(min=-9), 0),
    (torch.erfinv, mpmath.erfinv, SHARES, 0),
    (special.ndtri, exact_ndtri, SHARES, 0),
    (special.log_ndtr, lambda x: mpmath.log(mpmath.ncdf(x)), BOTH.clamp(max=3), 0),
    (torch.lgamma, mpmath.loggamma, WIDE, 0),
    (torch.lgamma, lambda x: mpmath.loggamma(x).real, -SHARES * 7, 2),
    (torch.digamma, mpmath.digamma, torch.cat([WIDE, -SHARES * 7]), 1),
    (lambda x: x.polygamma(1), lambda x: mpmath.psi(1, x), WIDE[5:], 0),
    (lambda x: x.polygamma(4), lambda x: mpmath.psi(4, x), WIDE[15:], 0),
    (lambda x: special.zeta(x + 2, 1.5), lambda x: mpmath.zeta(x + 2, 1.5), torch.arange(9) / 4, 0),
    (torch.i0, lambda x: mpmath.besseli(0, x), BOTH, 0),
    (special.i1, lambda x: mpmath.besseli(1, x), BOTH, 0),
    (special.modified_bessel_k0, lambda x: mpmath.besselk(0, x), WIDE, 0),
    (special.modified_bessel_k1, lambda x: mpmath.besselk(1, x), WIDE, 0),
    (special.bessel_j0, lambda x: mpmath.besselj(0, x), BOTH, 0.3),
    (special.bessel_j1, lambda x: mpmath.besselj(1, x), BOTH, 0.3),
    (special.bessel_y0, lambda x: mpmath.bessely(0, x), WIDE, 0.3),
    (special.bessel_y1, lambda x: mpmath.bessely(1, x), WIDE, 0.3),
    (special.airy_ai, mpmath.airyai, BOTH.clamp(min=-9), 0.3),
]


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_accuracy(dtype):
    points = [x.to(dtype) for _, _, x, _ in FUNCTIONS]
    save(lambda *xs: [row[0](x) for row, x in zip(FUNCTIONS, xs, strict=True)], *points)
    convert()
    errors = []
    for (_, exact, _, floor), x, got in zip(FUNCTIONS, points, run(*points), strict=True):
        with mpmath.workdps(30):
            want = torch.tensor(
                [float(exact(mpmath.mpf(v))) for v in x.tolist()], dtype=torch.float64
            )
        errors.append(((got - want).abs() / want.abs().clamp(min=floor or 1e-300)).max().item())
    assert all(error < TOLERANCES[dtype] for error in errors), [f"{e:.0e}" for e in errors]


def test_poles_and_the_ends_of_domains():
    names = """log1p expm1 erf erfc erfcx erfinv ndtr ndtri log_ndtr gammaln digamma logit
    i0e i1e bessel_j0 bessel_j1 bessel_y0 bessel_y1 modified_bessel_k0 scaled_modified_bessel_k1
    spherical_bessel_j0 airy_ai exp2 entr sinc"""
    x = torch.tensor([nan, inf, -inf, 0.0, -0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -1.5])
    check(lambda x: [getattr(special, name)(x) for name in names.split()], x)


def test_functions_of_two_arguments():
    def both(a, b):
        plain = torch.atan2, torch.hypot, torch.logaddexp, torch.logaddexp2, torch.xlogy
        return [f(a, b) for f in (*plain, special.xlog1py, torch.igamma, torch.igammac)]

    x = torch.tensor([nan, inf, -inf, 0.0, -0.0, 1.0, -1.5, 0.01, 7.0, 300.0, 310.0, 1e6, 1.001e6])
    check(both, x[:, None].double(), x.double(), rtol=1e-7, atol=1e-12)


def test_zeta_left_of_zero():
    s, q = torch.tensor([[0.5], [1], [2], [3], [2.5]]), torch.tensor([-20.25, -3, -0.4, 0, 2])
    check(special.zeta, s, q)


def test_logarithms_of_powers_are_whole():
    twos, tens = 2.0 ** torch.arange(-60, 60), 10.0 ** torch.arange(10)
    check(lambda a, b: (a.log2(), b.log10()), twos, tens, rtol=0, atol=0)


def test_polynomials():
    names = [f"{s}chebyshev_polynomial_{kind}" for s in ("", "shifted_") for kind in "tuvw"]
    names += ["hermite_polynomial_h", "hermite_polynomial_he"]
    names += ["laguerre_polynomial_l", "legendre_polynomial_p"]
    x = torch.tensor([[-2.5], [-1], [0], [0.3], [1], [1.5]], dtype=torch.float64)
    degrees = torch.tensor([-2, -0.5, 0, 1, 2.9, 3, 11], dtype=torch.float64)
    check(lambda x, n: [getattr(special, f)(x, k) for f in names for k in (n, 3)], x, degrees)
