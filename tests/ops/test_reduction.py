import pytest
import torch
from kit import check, op_types
from torch import inf, linalg, nan

pytestmark = pytest.mark.filterwarnings("ignore:.*degrees of freedom")


def moments(x):
    return [
        *(x.sum(), x.sum(-1, keepdim=True), x.prod(0), x.mean(), x.mean(-1), x.nansum(0)),
        *(x.nanmean(-1), x.var(), x.std(-1, correction=0), x.var(0, correction=2.5)),
        *(
            *torch.std_mean(x.clamp(-9, 9), -1),
            x.logsumexp(-1),
            x.any(),
            x.all(-1),
            x.count_nonzero(0),
        ),
        *(linalg.vector_norm(x, order, -1) for order in (0, 1, 2, 3.5)),
    ]


def extremes(x):
    return [
        *(x.max(), x.amin(-1), *x.aminmax(dim=0), x.argmax(), x.argmin(keepdim=True)),
        *(*x.max(-1), *x.min(-1, keepdim=True)),
    ]


def test_nan_infinity_and_dynamic_sizes():
    top = torch.finfo(torch.float32).max
    rows = [[1, nan, 2], [inf, 1, nan], [-inf, nan, nan], [-inf] * 3, [top, inf, 0], [0, 2, 2]]
    others = [(torch.randn(4, 7),)]
    check(lambda x: moments(x) + extremes(x), torch.tensor(rows), dynamic=[[0, 1]], others=others)


def test_rank_0():
    check(lambda x: moments(x) + extremes(x), torch.tensor(-1.5))


def test_nothing_to_reduce():
    check(moments, torch.ones(2, 0))
    others = [(-torch.ones(3),)]
    check(
        lambda x: [f(x[x > 0]) for f in (torch.mean, torch.any, torch.all)],
        torch.ones(3),
        others=others,
    )


def test_integers_widen():
    def reduce(n, flag):
        sums = n.sum(), n.prod(1), flag.sum(0), n.sum(dtype=torch.float64), n.byte().any(1)
        return *sums, *extremes(n), flag.amax(0), *flag.min(1)

    n = torch.randint(2**29, 2**30, (5, 2), dtype=torch.int32)
    check(reduce, n, torch.rand(3, 4) > 0.5)


def test_norms():
    def norms(x):
        orders = "fro", "nuc", 1, -1, 2, -2, inf, -inf
        matrix = [linalg.matrix_norm(x, order, (2, 0)) for order in orders]
        return *matrix, linalg.norm(x), linalg.norm(x, -inf, 1, True), x.renorm(2, 1, 3)

    check(norms, torch.randn(3, 4, 5))


def test_plain_reductions_are_one_node():
    proto = check(lambda x: x.mean(-1).sum(0).norm(), torch.randn(2, 3, 4))
    assert op_types(proto) == ["ReduceMean", "ReduceSum", "ReduceL2"]
