import pytest
import torch
from kit import OLD_TORCH, check
from torch import inf, nan


def test_rounding_and_signs():
    def round_off(x, n):
        return [
            *(x.floor(), x.ceil(), x.round(), x.trunc(), x.frac(), n.round(), n.trunc()),
            *(x.round(decimals=1), x.round(decimals=-1), x.signbit(), n.copysign(x[:, None])),
        ]

    x = torch.tensor([0.5, 1.5, -2.5, -0.0, 0.0, 14.26, -inf, nan])
    check(round_off, x, torch.tensor([3, -4]))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_exponents_and_neighbours_are_exact(dtype):
    def dissect(x):
        mantissa, exponent = x.frexp()
        return mantissa, exponent, mantissa.ldexp(exponent), x.nextafter(x[:, None])

    ends = torch.finfo(dtype)
    sizes = [
        0,
        ends.tiny * ends.eps,
        ends.tiny,
        ends.tiny * 2,
        1 - ends.eps / 2,
        1,
        3,
        ends.max / 2 if OLD_TORCH else ends.max,  # its ldexp overflows on the way
        inf,
    ]
    x = torch.tensor(sizes, dtype=dtype)
    check(dissect, torch.cat([x, -x]), rtol=0, atol=0)


def test_float16_is_rounded_where_pytorch_rounds_it():
    def steps(a, b):
        quotients = [torch.div(a, divisor, rounding_mode="trunc") for divisor in (b, 0.3)]
        return *quotients, a.histc(100), a.isclose(b, 0.5, 0.5), torch.threshold(a, 0.3, 5)

    a, b = (torch.rand(100_000).mul(18).sub(9).half() for _ in range(2))
    check(steps, a, b, rtol=0, atol=0)
