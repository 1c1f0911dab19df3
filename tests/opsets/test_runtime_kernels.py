"""Kernels of ONNX Runtime that lose small values, or die on an empty axis."""

import pytest
import torch
from kit import check, op_types, open_sessions, run_in
from torch import nn, randn
from torch.nn import functional as F

SMALL_USES = {
    "log": lambda x: x.sigmoid().log(),
    "log_of_a_sum": lambda x: (x.sigmoid() * x.flip(0).sigmoid()[:1] + 1e-30).view(2, -1).log(),
    "log_of_silu": lambda x: F.silu(x).abs().log(),
    "share": lambda x: (p := x.sigmoid()) / p[:4].sum(),
    "root": lambda x: x.sigmoid() ** 0.1,
    "scaled": lambda x: x.sigmoid() * 1e12,
    "rank": lambda x: x.sigmoid().topk(12).indices,
    "threshold": lambda x: x.sigmoid() > 1e-12,
    "branch": lambda x: torch.cond(x.sum() < 0, lambda x: x.sigmoid(), lambda x: -x, (x,)).log(),
}


@pytest.mark.parametrize("name", SMALL_USES)
def test_small_sigmoids_keep_their_digits(name):
    check(SMALL_USES[name], torch.linspace(-60, 6, 12), rtol=1e-5, atol=0)


def test_gates_keep_the_fast_sigmoid():
    def model(x):
        y = F.silu(x) + x
        return (
            (x * x.mean().sigmoid()) @ x,
            y * y.pow(2).mean(-1, True).rsqrt(),
            x.T.sigmoid() > 0.5,
        )

    assert op_types(check(model, randn(4, 4))).count("Sigmoid") == 3


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_recurrent_layers_stop_on_an_empty_batch(kind):
    layer = kind(3, 4, 2, batch_first=True, bidirectional=True)
    check(layer, randn(2, 5, 3), dynamic=[[0]], opsets=(9, None))
    for session in open_sessions().values():
        with pytest.raises(Exception, match=r"check that .* > 0"):
            run_in(session, randn(0, 5, 3))
    check(layer, randn(0, 5, 3))


def test_empty_axes_are_right_elsewhere():
    def model(x):
        sums = "bld,bmd->blm", "bld,ble->bde", "bld,ble->ed", "bld,bld->l"
        return [torch.einsum(equation, x, x) for equation in sums], F.pad(x, (1, 2), "circular")

    check(model, randn(3, 7, 4), dynamic=[[0, 1]], others=[(randn(0, 7, 4),), (randn(3, 0, 4),)])
    assert op_types(check(lambda x: torch.einsum("ab,cb->ac", x, x), randn(3, 4))) == ["Einsum"]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_logsumexp_keeps_small_terms_beside_an_infinity(dtype):
    def model(x):
        return x.logsumexp(1), x.mT.contiguous().logsumexp(0), x[0].logsumexp(0)

    inf, nan = torch.inf, torch.nan
    rows = [[-inf, -900, -901], [-inf, 900, 901], [-inf] * 3, [inf, 1, -inf], [nan, 1, inf]]
    x = torch.tensor(rows, dtype=dtype)
    check(model, x, dynamic=[[0, 1]], others=[(x.flip(1),), (x[:, :0],)], opsets=(13, None))
