import pytest
import torch
from kit import check, op_types

ALL = slice(None)


def places(x, index):
    """Ways to index x, none of which names an element twice."""
    rows, mask = x[:, 0, 0, 0] > 0, x[0, :, :, 0] > 0
    return [
        (index,),
        (ALL, ALL, index[:, None]),
        (ALL, index[:1, None]),
        (index[:, None], index),
        (ALL, index[:, None], index),
        (ALL, index, ALL, index[:, None]),
        (index, ALL, ALL, index.int()),
        (ALL, index[:0], index[:0]),
        (rows,),
        (ALL, mask),
        (x > 0,),
        (rows, ALL, index[:1]),
        (index[1:], mask),
    ]


def sample(rows, shift=0.0):
    return torch.randn(rows, 3, 4, 5) + shift, torch.tensor([-1, 0])


def check_samples(function):
    return check(function, *sample(3), dynamic=[[0], []], others=[sample(5), sample(2, -99.0)])


def test_reads():
    check_samples(lambda x, index: [x[place] for place in places(x, index)])


@pytest.mark.parametrize("value", [lambda old: 2.5, lambda old: old * 2], ids=["number", "tensor"])
def test_writes(value):
    def write(x, place):
        y = x.clone()
        y[place] = value(x[place])
        return y

    check_samples(lambda x, index: [write(x, place) for place in places(x, index)])


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.bool, torch.complex64])
def test_repeated_indices_accumulate(dtype):
    def add(x, index):
        return (
            x.index_put((index,), x[1], accumulate=True),
            x.index_put((index, index[:, None]), x[0, 0], accumulate=True),
            torch.ops.aten.index_put(x, [None, index, index], x[:, :1, 0], True),
            x.index_put((x.real != 0,), x[0, 0, 0], accumulate=True),
        )

    check(add, (torch.randn(3, 4, 5) * 2).to(dtype), torch.tensor([2, -1, 0, 2]))


def test_a_number_under_a_mask_is_one_node():
    def write(x, mask):
        x = x.clone()
        x[mask] = 0
        return x

    assert op_types(check(write, torch.randn(3, 4), torch.randn(3, 4) > 0)) == ["Where"]
