import pytest
import torch
from kit import check
from torch import inf, nan


@pytest.mark.parametrize("dynamic", [None, [[0, 1]]])
def test_running_results(dynamic):
    def scan(x):
        return x.cumsum(1), x.cumprod(1), *x.cummax(1), *x.cummin(0), x.logcumsumexp(1)

    rows = [[0, 1e30, 1e30, 1e30, 2], [1, nan, 3, nan, 0], [-inf, -inf, 1, 1, inf]]
    others = [(torch.randn(2, 17),), (torch.randn(8, 2),)] if dynamic else []
    check(scan, torch.tensor(rows), dynamic=dynamic, others=others)


def test_integers_widen():
    n = torch.randint(2**19, 2**20, (3,), dtype=torch.int32)
    check(
        lambda n: ((n * 2000).cumsum(0), n.cumprod(0), (n > 0).cumsum(0), torch.linalg.vander(n)), n
    )


def test_a_number_has_one_row_of_powers():
    check(lambda x: torch.linalg.vander(x, N=3), torch.tensor(2.5))


def test_differences_and_integrals():
    def calculus(y, x):
        return [
            *(y.diff(2), y.diff(prepend=y[:, :1]), (y > 0).diff(dim=0)),
            *torch.gradient(y, spacing=0.5),
            *torch.gradient(y, spacing=(x,), dim=1, edge_order=2),
            *(torch.trapezoid(y, x), torch.trapezoid(y, dx=2, dim=0)),
            torch.cumulative_trapezoid(y, x),
        ]

    check(calculus, torch.randn(3, 5), (torch.rand(5) + 0.5).cumsum(0))
