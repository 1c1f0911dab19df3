import pytest
import torch
from kit import check, check_on_any_torch
from torch import inf, nan


def test_nan_sorts_after_infinity_and_ties_keep_their_order():
    def order(x):
        return *x.sort(stable=True), *x.sort(descending=True, stable=True), x.topk(3).values

    top = torch.finfo(torch.float32).max
    check(
        order, torch.tensor([[nan, inf, top, 1, nan, 1, -inf], [top, inf, nan, 0, -0.0, 1e-45, 0]])
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.float64])
def test_no_two_numbers_tie(dtype):
    def order(x):
        both_ways = [x.sort(descending=down, stable=True)[:] for down in (False, True)]
        return (
            both_ways,
            x.argmax(1),
            x.argmin(1),
            x[:, :2].argmax(),
            x.topk(3, largest=False).values,
        )

    tiny, top = torch.finfo(dtype).tiny, torch.finfo(dtype).max
    after = tiny * (1 + torch.finfo(dtype).eps)
    rows = [[tiny, after, tiny, 0, 0, 0], [after, tiny, inf, nan, top, inf], [-inf, nan, 1] * 2]
    x = torch.tensor(rows, dtype=dtype)
    check(order, x, others=[(-x,), (x.nan_to_num(0).clamp(0, after),)], rtol=0, atol=0)


def test_order_statistics():
    def statistics(x):
        shares = torch.tensor([0, 0.3, 0.5, 1])
        methods = "linear", "lower", "higher", "midpoint", "nearest"
        return [
            *(x.median(), x.nanmedian(), *x.median(1), *x.nanmedian(1, True), *x.kthvalue(2, 1)),
            *(x.quantile(shares, 1, interpolation=method) for method in methods),
            *(x.nanquantile(0.4, 0, True), x.nanquantile(shares), *x.nan_to_num().round().mode()),
        ]

    x = torch.randn(3, 6)
    x[1, 2] = nan
    check_on_any_torch(statistics, x, dynamic=[[0, 1]], others=[(torch.randn(4, 9),)])


def test_rank_0_and_no_rows():
    check(
        lambda x, y: (*x.sort(), *x.median(0), *y.topk(2), *y.sort()),
        torch.tensor(2.0),
        torch.ones(0, 3),
    )


@pytest.mark.parametrize("dynamic", [None, [[0], [0]]])
def test_searching(dynamic):
    def search(knots, x):
        ordered, sorter = knots.sort()
        found = torch.searchsorted(knots, x, sorter=sorter, side="right")
        return found, torch.bucketize(x, ordered, out_int32=True), torch.isin(x, knots)

    def sample(count):
        x = torch.cat([torch.randint(-1, 12, (20,)), torch.tensor([nan, inf])])
        return torch.randint(0, 10, (count,)).float(), x

    check(search, *sample(70), dynamic=dynamic, others=[sample(2), sample(8)] if dynamic else [])


def test_counting():
    def count(x, n):
        return [
            *(x.histc(5), x.histc(4, -1, 1), n.bincount(), n.bincount(x[:, 0], minlength=9)),
            *torch.histogram(x, 4, weight=x.abs(), density=True),
            *torch.histogramdd(x, [2, 3]),
        ]

    others = [(torch.ones(20, 2), torch.arange(20))]
    check_on_any_torch(count, torch.randn(20, 2), torch.randint(0, 6, (20,)), others=others)
