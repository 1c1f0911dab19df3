"""Dtypes that an ONNX op does not take, or that ONNX Runtime lacks or gets wrong."""

import pytest
import torch
from kit import check, convert, op_types, save
from torch.nn import functional as F


def test_int64_is_ordered_past_31_bits():
    def model(a, b):
        pairs = [torch.maximum(a, b), torch.minimum(a, b), a.fmod(1000003), a.clamp(0, 2**40)]
        return [*pairs, a.sign(), a.relu(), a.amax(1), a.amin(), b.abs() ** 39]

    a = torch.randint(-(2**33), 2**33, (4, 16))
    a[0] += 2**60
    check(model, a, torch.randint(-9, 9, (16,)), opsets=(11, 13, None))


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32])
def test_short_dtypes_are_widened_and_wrap_as_before(dtype):
    def model(a, b):
        moved = [torch.where(a > b, a, b), a.tril(), F.pad(a, (1, 1)), a.nonzero()]
        return [*moved, a + b, a * b, a & b, torch.maximum(a, b), a.amax(0), a == b]

    a, b = torch.randint(-120, 120, (2, 4, 5))
    check(model, (a * (a > -30)).to(dtype), (b * (b > 0)).to(dtype), opsets=(9, 13, None))


def test_float64_keeps_its_precision():
    def model(x):
        names = "acos acosh asin asinh atan atanh cosh erf sinh"
        return [getattr(torch, name)(x) for name in names.split()]

    special = [
        0,
        1,
        -1,
        1e-200,
        1e-9,
        1 - 1e-12,
        5.8,
        700,
        1e200,
        torch.inf,
        torch.nan,
    ]
    x = torch.cat([torch.tensor(special, dtype=torch.float64), torch.randn(200).double() * 2])
    check(model, x, rtol=1e-13, atol=0)
    # The runtime's sine has only absolute precision near its zeros.
    check(torch.cos, torch.linspace(-4, 4, 81).double() * torch.pi, rtol=0, atol=1e-15)
    check(torch.tan, torch.linspace(-1.5, 1.5, 31).double(), rtol=1e-13, atol=0)


def test_float64_layers():
    def model(x, weight):
        return [
            F.conv2d(x, weight, weight[:, 0, 0, 0], (2, 1), 1, (1, 2), groups=2),
            F.conv_transpose2d(x, weight, None, 2, 1, 1, groups=2),
            F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.interpolate(x, (9, 4), mode="bicubic"),
            *(F.gelu(x), F.softplus(x), F.elu(x), F.hardswish(x), F.adaptive_avg_pool2d(x, 1)),
        ]

    x, weight = torch.randn(2, 4, 6, 7).double(), torch.randn(4, 2, 3, 2).double()
    others = [(torch.randn(3, 4, 6, 7).double(), weight)]
    check(model, x, weight, dynamic=[[0], []], others=others, rtol=1e-12, atol=1e-12)


def test_bfloat16_runs_in_float32():
    def model(x):
        x = x.bfloat16()
        return torch.where(x > 0, x @ x, x.exp()).float()

    check(model, torch.randn(4, 4), rtol=1e-2, atol=1e-2)


def test_float16_is_left_to_the_runtime():
    save(lambda x: (x @ x).relu(), torch.randn(4, 4).half())
    assert op_types(convert()) == ["MatMul", "Relu"]
