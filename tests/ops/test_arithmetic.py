import pytest
import torch
from kit import check, op_types
from torch import inf, nan

EDGES = torch.tensor([nan, inf, -inf, 0.0, -0.0, 1.0, -1.0, 0.1, -2.5, 7.0])


def test_promotion_and_scaling():
    def mixed(x, n, flag):
        return [
            *(x + n, n + flag, flag + flag, flag * flag, n * 0.5, n / 2, 3 - n, 2 / x, -n),
            *(torch.add(x, n, alpha=2.5), torch.rsub(n, n * n, alpha=3), n + x.sum(), flag + 0),
            *(torch.addcmul(x, x, n, value=2), torch.addcdiv(x, n, x, value=-1), n.square()),
            *(torch.lerp(x, x * 3, 0.8), torch.lerp(x, x * 3, x), torch.float_power(x.abs(), n)),
        ]

    check(
        mixed, torch.randn(2, 3), torch.tensor([3, -2, 0], dtype=torch.int32), torch.rand(3) > 0.5
    )


def test_floats_divide_as_pytorch_does_on_every_edge():
    def divide(a, b):
        modes = [torch.div(a, b, rounding_mode=mode) for mode in (None, "floor", "trunc")]
        return *modes, a % b, a.fmod(b), a // 0.1, a % -3, a**b, a**0.5, a**-2, a.sign()

    check(divide, EDGES[:, None], EDGES)


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8, torch.int64])
def test_integers_are_exact_to_the_ends_of_their_range(dtype):
    def divide(a, b):
        quotients = a // b, a % b, a.fmod(b), torch.div(a, b, rounding_mode="trunc")
        return *quotients, a**3, b**b, 2**b, -a, a.gcd(b), b.lcm(b + 1)

    ends = torch.iinfo(dtype)
    a = torch.tensor([ends.min + 40, ends.max - 40, 0, 7, 100], dtype=dtype)
    check(divide, a[:, None], torch.tensor([3, -5, 1, 39]).to(dtype))


def test_a_number_beyond_float16_is_not_rounded_to_it():
    x = torch.tensor([1e-3, 0.25], dtype=torch.float16)
    check(lambda x: (x * 1e5, x * 6e4 * 1e-8, x / 1e5 * 1e5), x, rtol=1e-2, atol=0)


def test_plain_operations_are_one_node_each():
    proto = check(lambda x, y: ((0 + x) * 2 - y) / y * 1, torch.randn(3), torch.randn(3))
    assert op_types(proto) == ["Mul", "Sub", "Div"]
