import pytest
import torch
from kit import check_directly, check_on_any_torch


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32, torch.bool])
def test_unique(dtype):
    def distinct(x):
        return [
            (f(x), f(x, return_inverse=True, return_counts=True, dim=dim))
            for f in (torch.unique, torch.unique_consecutive)
            for dim in (None, 0, 1)
        ]

    x, *others = (torch.randint(-1, 2, (rows, 2)).to(dtype) for rows in (9, 2, 20))
    check_on_any_torch(distinct, x, dynamic=[[0]], others=[(other,) for other in others])


def test_every_nan_is_distinct():
    x = torch.tensor([2.0, torch.nan, 2.0, -torch.inf, torch.nan, 1.0])
    check_on_any_torch(lambda x: x.unique(return_counts=True), x)


@pytest.mark.parametrize("dim", [0, -1])
def test_what_is_not_asked_of_a_vector(dim):
    def runs(x):
        return torch.ops.aten.unique_consecutive(x, False, False, dim)

    check_directly(runs, torch.tensor([1.0, 1, 2, 3, 3]))
    check_on_any_torch(lambda x: x.unique_consecutive(dim=0), torch.tensor([1.0, 1, 2, 3, 3]))
