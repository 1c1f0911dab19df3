"""Regenerate the Chebyshev series from which the aten plugin computes special functions."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import mpmath as mp

HEADER = Path(__file__).resolve().parent.parent / "plugins/aten/chebyshev_tables.hpp"
NODES = 128
Function = Callable[[Any], Any]
# A name, what the series gives in terms of its variable u, the range of u, and the function of u.
Fit = tuple[str, str, tuple[float, float], Function]


def inverse_erf(u: Any) -> Any:
    w = mp.exp(u) - 2
    x = mp.sqrt(-mp.expm1(-w))
    log_tail = -w - mp.log1p(x)
    root = mp.findroot(lambda y: mp.log(mp.erfc(y)) - log_tail, mp.sqrt(w))
    return root / x / mp.sqrt(w + 2)


def stirling_rest(u: Any) -> Any:
    x = 1 / mp.sqrt(u)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def of_half_line(scale: int, function: Function) -> Function:
    return lambda u: function(scale / u - scale)


def of_square(function: Function) -> Function:
    return lambda u: function(mp.sqrt(u))


def wave_fits(name: str, start: float, amplitude: Function) -> Iterator[Fit]:
    """A wave is the real part of (p + i q / x) exp(i x) from `start` on."""
    span = (0, 1 / start**2)
    yield f"{name}_p", "p, where u = 1 / x^2", span, lambda u: amplitude(u**-0.5).real
    yield f"{name}_q", "q, where u = 1 / x^2", span, lambda u: amplitude(u**-0.5).imag * u**-0.5


def bessel_fits(n: int) -> Iterator[Fit]:
    def scaled_i(x: Any) -> Any:
        return mp.besseli(n, x) * mp.exp(-x) * (1 + x) ** (n + 0.5) / x**n

    def regular_k(x: Any) -> Any:
        return (mp.besselk(n, x) + (-1) ** n * mp.log(x) * mp.besseli(n, x)) * x**n

    def scaled_k(u: Any) -> Any:
        return mp.besselk(n, 1 / u) * mp.exp(1 / u) / mp.sqrt(u)

    def regular_y(x: Any) -> Any:
        return (mp.bessely(n, x) - 2 / mp.pi * mp.log(x) * mp.besselj(n, x)) * x**n

    def amplitude(x: Any) -> Any:
        return mp.hankel1(n, x) * mp.sqrt(x) * mp.expj(-x + (2 * n + 1) * mp.pi / 4)

    about = f"I{n}(x) exp(-x) (1 + x)^{n + 0.5} / x^{n}, where u = 6 / (x + 6)"
    yield f"bessel_i{n}", about, (0, 1), of_half_line(6, scaled_i)
    about = f"(K{n}(x) {'+-'[n]} log(x) I{n}(x)) x^{n}, where u = x^2"
    yield f"bessel_k{n}_near", about, (0, 1), of_square(regular_k)
    yield f"bessel_k{n}_far", f"K{n}(x) exp(x) sqrt(x), where u = 1 / x", (0, 1), scaled_k
    about = f"J{n}(x) / x^{n}, where u = x^2"
    yield f"bessel_j{n}", about, (0, 25), of_square(lambda x: mp.besselj(n, x) / x**n)
    about = f"(Y{n}(x) - 2 / pi log(x) J{n}(x)) x^{n}, where u = x^2"
    yield f"bessel_y{n}", about, (0, 25), of_square(regular_y)
    yield from wave_fits(f"hankel{n}", 5, amplitude)


def airy_fits() -> Iterator[Fit]:
    def decaying(u: Any) -> Any:
        x = (1.5 / u) ** (mp.mpf(2) / 3)
        return mp.airyai(x) * mp.exp(1 / u) * mp.root(x, 4)

    def amplitude(phase: Any) -> Any:
        x = (1.5 * phase) ** (mp.mpf(2) / 3)
        return (mp.airyai(-x) - 1j * mp.airybi(-x)) * mp.root(x, 4) * mp.expj(mp.pi / 4 - phase)

    yield "airy_near", "Ai(u)", (-3, 1), mp.airyai
    yield "airy_far", "Ai(x) exp(1 / u) x^0.25, where u = 1.5 / x^1.5", (0, 1.5), decaying
    yield from wave_fits("airy", 3, amplitude)


def fits() -> Iterator[Fit]:
    about = "erfc(x) exp(x^2) (x + 0.5), where u = 4 / (x + 4)"
    yield "erfcx", about, (0, 1), of_half_line(4, lambda x: mp.erfc(x) * mp.exp(x * x) * (x + 0.5))
    about = "erfinv(x) / x / sqrt(w + 2), where w = -log(1 - x^2) and u = log(w + 2)"
    yield "erfinv", about, (0.6931471805599453, 6.625), inverse_erf
    about = "lgamma(1 + u) / (u (u - 1))"
    yield "lgamma_near", about, (0, 2), lambda u: mp.loggamma(1 + u) / (u * (u - 1))
    about = "x times what Stirling's formula lacks of lgamma(x), where u = 1 / x^2"
    yield "lgamma_far", about, (0, 1 / 9), stirling_rest
    yield from bessel_fits(0)
    yield from bessel_fits(1)
    yield from airy_fits()


def coefficients(function: Function, low: Any, high: Any) -> list[float]:
    """Interpolate at Chebyshev's nodes, and keep the terms that float64 can tell."""
    angles = [mp.pi * (node + 0.5) / NODES for node in range(NODES)]
    values = [function(low + (high - low) * (1 + mp.cos(angle)) / 2) for angle in angles]
    terms = [
        float(mp.fdot(values, [mp.cos(k * angle) for angle in angles]) * (2 if k else 1) / NODES)
        for k in range(NODES)
    ]
    floor = max(map(abs, terms)) * 2**-56
    while abs(terms[-1]) < floor:
        terms.pop()
    assert len(terms) < NODES, "the series has not converged"
    return terms


def main() -> None:
    mp.mp.dps = 50
    text = (
        "// Written by scripts/fit_special_functions.py; do not edit.\n#pragma once\n\n"
        '#include "chebyshev.hpp"\n\nnamespace opweave::numeric::tables {\n\n'
        "// NOLINTBEGIN(modernize-use-std-numbers)\n"
    )
    for name, about, (low, high), function in fits():
        terms = ", ".join(map(repr, coefficients(function, mp.mpf(low), mp.mpf(high))))
        text += f"/// {about}.\ninline constexpr double {name}_terms[] = {{{terms}}};\n"
        text += f"inline constexpr Chebyshev {name}{{{low}, {high}, {name}_terms}};\n\n"
    text += "// NOLINTEND(modernize-use-std-numbers)\n\n}  // namespace opweave::numeric::tables\n"
    HEADER.write_text(text)
    subprocess.run(["clang-format", "-i", HEADER], check=True)


if __name__ == "__main__":
    main()
