"""A selection may keep no rows at run time, and whatever follows must cope."""

import pytest
import torch
from kit import check_on_any_torch
from torch.nn import functional as F


def rearranged(x, index):
    return (
        x.flip(0, 1),
        x.reshape(-1, 2, 2),
        x.unflatten(1, (2, 2)).flatten(0, 1),
        x.repeat(2, 3),
        x.repeat_interleave(2, 0),
        x.tril(),
        x.split([1, 3], 1),
        x.unbind(1),
        x.unfold(1, 2, 1),
        x.diag_embed(),
        torch.stack([x, x], 1),
        torch.cat([x, x.new_ones(1, 4)]),
        F.one_hot(index, 4),
    )


def indexed(x, index):
    rows = torch.arange(x.shape[0])
    table = torch.ones(4, 4)
    return (
        x[rows, index],
        x[:, [0, 2]],
        x[x > 1],
        x[x[:, 1] > 0],
        table[index],
        table[index, index],
        x.gather(1, index[:, None]),
        x.nonzero(),
        x.unique(return_inverse=True, return_counts=True),
        index.unique(return_inverse=True, return_counts=True),
        index.unique_consecutive(return_counts=True),
        torch.repeat_interleave(index),
    )


def written(x, index):
    rows = torch.arange(x.shape[0])
    table = torch.ones(4, 4)
    y = x.clone()
    y[:, ::2] = 1
    y[:, 1] *= 2
    y[rows, index] = 5
    return (
        y,
        x.scatter(1, index[:, None], 3),
        x.masked_scatter(x > 0, -x),
        table.index_add(0, index, x),
        table.index_fill(0, index, 2),
        table.index_put((index, index), x[:, 0], accumulate=True),
        table.scatter_reduce(0, index[:, None].expand(-1, 4), x, "amax"),
    )


def ordered(x, index):
    return (
        x.sort(1).values,
        (x + torch.arange(4) / 99)[:, None].argsort(2, descending=True),
        x.t()[..., None].expand(-1, -1, 2).topk(1).values,
        (x * 1000).long().sort(1).values,
        x.median(1).values,
        x.kthvalue(2, 1).values,
        index.sort().values,
    )


@pytest.mark.parametrize("ops", [rearranged, indexed, written, ordered])
def test_no_rows(ops):
    def selected(x):
        kept = x[x[:, 0] > 0]
        return ops(kept, kept.argmax(1))

    check_on_any_torch(
        selected, torch.randn(9, 4), others=[(-torch.rand(9, 4),), (torch.eye(9, 4),)]
    )
