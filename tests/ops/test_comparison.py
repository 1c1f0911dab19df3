import torch
from kit import check
from torch import inf, nan

EDGES = torch.tensor([nan, inf, -inf, 0.0, 1.0, 1.000001, -2.5])


def test_every_pair_of_edges():
    def compare(a, b):
        return [
            *(a == b, a != b, a < b, a <= b, a > b, a >= b, a.isclose(b)),
            a.expand(-1, len(b)).isclose(b, equal_nan=True),
            *(a.maximum(b), a.minimum(b), a.fmax(b), a.fmin(b), a.heaviside(b), a.clamp(b, -b)),
            *(b.clamp(min=0), b.clamp(max=0), b.clamp(2, 1), b.clamp(nan, 1), b.isfinite()),
            *(b.isnan(), b.isposinf(), b.isneginf(), b.nan_to_num(), b.nan_to_num(1, 2, 3)),
        ]

    check(compare, EDGES[:, None], EDGES)


def test_integers_and_bools_are_promoted():
    def compare(n, flag):
        chosen = torch.where(flag, n, 0.5), torch.where(flag, 1, 2), torch.where(flag, flag, ~flag)
        return *chosen, n > 1.5, flag < n, n.clamp(0.5, 2), n.clamp(max=2), n.isnan(), n.isfinite()

    check(compare, torch.tensor([2**40, 1, -3]), torch.tensor([True, False, True]))
