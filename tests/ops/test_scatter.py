import itertools

import pytest
import torch
from kit import check


def test_scatters():
    def scattered(x, order):
        index = order[:2].expand(x.shape[0], 2)
        return (
            x.scatter(1, index, -x),
            x.scatter(-1, index[:1], 2),
            x.scatter(1, index, 2.0, reduce="multiply"),
            x.scatter_add(1, index // 2, x),
            x[0, 0].scatter(0, order[0] * 0, x[0, 1]),
            x.index_copy(1, order, x),
            x.index_copy(0, order[:1] * 0, x[-1:]),
            x.index_fill(1, order[:2] - 4, 7),
            x.index_fill(0, order[0] * 0, x[0, 0]),
            x.index_add(1, order // 2, x, alpha=-2),
            x.put(order - 2, x[0]),
            x.put(order // 2, x[0], accumulate=True),
        )

    def sample(rows):
        return torch.randn(rows, 4), torch.randperm(4)

    check(scattered, *sample(3), dynamic=[[0], []], others=[sample(5)])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.int64])
def test_reductions(dtype):
    def reduced(x, index, source):
        modes = list(itertools.product(["prod", "mean", "amax", "amin", "sum"], [True, False]))
        full = index[:, None].expand_as(source)
        return (
            [x.scatter_reduce(0, full, source, how, include_self=own) for how, own in modes],
            [x.index_reduce(0, index, source, how, include_self=own) for how, own in modes[:-2]],
        )

    x, source = (torch.randn(4, 3) * 3).to(dtype), (torch.randn(5, 3) * 3).to(dtype)
    if dtype.is_floating_point:
        x[0, 0] = source[0, 1] = torch.nan
        source[1, 2] = torch.inf
    tolerances = {"rtol": 5e-3, "atol": 5e-3} if dtype == torch.float16 else {}
    check(reduced, x, torch.tensor([0, 3, 0, 1, 0]), source, **tolerances)


def test_segments():
    def segments(x, lengths, offsets):
        return [
            torch.segment_reduce(x, how, axis=1, unsafe=True, initial=initial, **bounds)
            for how in ("sum", "mean", "max", "min", "prod")
            for initial, bounds in [(None, {"lengths": lengths}), (2, {"offsets": offsets})]
        ]

    lengths, offsets = torch.tensor([[2, 0, 3], [1, 4, 0]]), torch.tensor([[1, 1, 4], [0, 2, 5]])
    check(segments, torch.randn(2, 5, 3), lengths, offsets)
