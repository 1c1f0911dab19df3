import torch
from kit import check, refusal, save


def numbers(*shape):
    return torch.randn(shape, dtype=torch.complex64)


def test_arithmetic_and_functions():
    names = """abs angle sgn neg reciprocal sqrt rsqrt exp expm1 exp2 log log2 log1p sin cos tan
    sinh cosh tanh sigmoid square conj isreal isfinite sum prod mean var norm"""

    def compute(z, x):
        return [
            *(getattr(torch, name)(z) for name in names.split()),
            *(z + x, x - z, z * z.flip(0), z * 2j, x * (1 + 2j), z / z.flip(0), x / z, 1 - z),
            *(z**2, z**1.5, z**z, z == z.flip(0), torch.where(x > 0, z, x), z.cumsum(0)),
            *(z.cumprod(1), z @ z.mH, torch.einsum("ij,kj->ik", z, z), z[0].vdot(z[1])),
            *(torch.polar(x, x * 2), torch.complex(x, x[:1]), torch.add(z, z, alpha=1j)),
        ]

    check(compute, numbers(2, 3), torch.randn(3))


def test_writes_through_the_parts():
    def write(z):
        y = z.clone()
        y.real.mul_(2)
        y.imag[0] = 5
        torch.view_as_real(y)[1, :, 1] += 1
        y.conj()[:, 0].add_(1j)
        pairs = torch.view_as_real(z).clone()
        torch.view_as_complex(pairs).mul_(1j)
        return y, pairs

    check(write, numbers(2, 3))


def test_an_op_without_a_complex_form_is_refused():
    save(torch.asin, numbers(2, 2))
    assert "complex" in refusal()
