import itertools

import pytest
import torch
from kit import check, op_types
from torch import nn
from torch.nn import functional as F

IMAGES = [(torch.empty(2, 3, *size),) for size in [(7, 12), (8, 13), (10, 9), (15, 11)]]


def check_images(function, dtype=torch.float32, **options):
    """At one static size, then with the height and width left open."""
    first, *others = [((torch.randn_like(x) * 9).to(dtype),) for (x,) in IMAGES]
    check(function, *first, **options)
    # Newer releases of torch assume that a size rounds as the example's does; the graph does not.
    check(function, *first, dynamic=[[2, 3]], others=others, flags=["--no-checks"], **options)


def test_common_layers_are_one_node_each():
    layers = nn.MaxPool2d(3, 2, 1, ceil_mode=True), nn.AvgPool2d(2), nn.AdaptiveAvgPool2d(3)
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1))
    found = op_types(check(model, torch.randn(1, 2, 26, 26), flags=["--assume-finite"]))
    assert found == ["MaxPool", "AveragePool", "AveragePool", "GlobalAveragePool"]


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_max_pool_with_indices(dtype):
    def pool(x):
        windows = [(3, 2, 1, 1), (2, 3, 1, 1), (2, 3, 1, 2), ((3, 2), None, 0, (2, 1))]
        return [F.max_pool2d(x, *each, True, True) for each in windows], F.max_pool2d(x[0], 2)

    check_images(pool, dtype)


def extremes(*shape, dtype=torch.float32):
    """Most windows hold nothing above the lowest finite number, and many hold several NaNs."""
    numbers = torch.tensor(
        [-torch.inf, torch.finfo(dtype).min, torch.nan, torch.inf, 1], dtype=dtype
    )
    odds = torch.tensor([40.0, 4, 4, 1, 2])
    return numbers[odds.multinomial(torch.Size(shape).numel(), True)].view(shape)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.float64])
def test_max_pooling_of_nan_and_infinity(dtype):
    def pool(x, samples):
        return [
            *(F.max_pool2d(y, 3, 2, 1, return_indices=True) for y in (x, x[0, :3])),
            F.max_pool2d(x, 2, 1, 0, 2, return_indices=True),
            F.max_pool2d(x, 2, 3, 1, 2, True, True),
            F.max_pool1d(x[0], 2),
            F.max_pool3d(x, 2, return_indices=True),
            *(F.adaptive_max_pool2d(x, bins, return_indices=True) for bins in (1, 4, (5, 3))),
            F.fractional_max_pool2d(x, 2, (4, 5), None, True, samples),
        ]

    args = extremes(2, 16, 8, 12, dtype=dtype), torch.rand(2, 16, 2).to(dtype)
    check(pool, *args, opsets=(9, None), rtol=0, atol=0)
    check(pool, *args, dynamic=[[2], []], rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_average_pool_counts_what_pytorch_counts(dtype):
    def pool(x):
        cases = itertools.product([0, (1, 0), 1], [(True, None), (False, None), (True, 5)])
        return [F.avg_pool2d(x, (4, 2), (3, 2), pad, True, *rest) for pad, rest in cases]

    check_images(pool, dtype, opsets=(18, 22))


def test_adaptive_bins_may_be_uneven():
    def pool(x):
        return [
            (F.adaptive_avg_pool2d(x, bins), F.adaptive_max_pool2d(x, bins, return_indices=True))
            for bins in (1, 3, (5, 1), (16, 4))
        ]

    check_images(pool)


def test_one_and_three_axes():
    def pool(x):
        line = x[0, 0]
        return (
            F.max_pool3d(x, 2, padding=1, return_indices=True),
            F.avg_pool3d(x, 3, 2, 1, ceil_mode=True),
            F.adaptive_avg_pool3d(x, (2, 3, 4)),
            F.adaptive_max_pool3d(x, (2, 3, 4), return_indices=True),
            F.max_pool1d(line, 3, 2, return_indices=True),
            F.avg_pool1d(line, 2),
            F.adaptive_avg_pool1d(line, 4),
        )

    check(pool, torch.randn(2, 5, 6, 7))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_fractional_windows_follow_the_samples(dtype):
    def pool(x, samples):
        flat = samples[..., :2].contiguous()
        return (
            F.fractional_max_pool2d(x[:, :, 0], (2, 3), (4, 57), None, True, flat),
            F.fractional_max_pool3d(x, 2, (1, 5, 46), None, True, samples),
        )

    check(pool, torch.randn(2, 9, 5, 9, 130).to(dtype), torch.rand(2, 9, 3).to(dtype))


def test_unpooling_puts_maxima_back():
    def there_and_back(x):
        values, indices = F.max_pool2d(x, 2, return_indices=True)
        return torch.ops.aten.max_unpool2d(values, indices, x.shape[2:])

    check_images(there_and_back)
