"""Kernels of ONNX Runtime that lose digits, spread NaN, or fail on an empty axis."""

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


LSTM = pytest.param(nn.LSTM, marks=pytest.mark.not_on_old_torch("records states of another rank"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [nn.GRU, LSTM])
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


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int64])
def test_a_batch_of_empty_sums_is_zero(dtype):
    def model(a, b):
        products = a @ b.mT, a[0] @ b.mT, a[:1] @ b.mT, a[:, None] @ b.mT, a @ b.mT[:, None]
        return *products, torch.einsum("bmk,bnk->bmn", a[:1], b)

    def operands(terms):
        return tuple(torch.randint(1, 9, (3, rows, terms)).to(dtype) for rows in (4, 5))

    # The first run leaves other numbers in the memory that the second gets.
    check(model, *operands(2), dynamic=[[2], [2]], others=[operands(0)], opsets=(8, 13, None))


def test_attention_to_nothing_is_zero():
    def model(query, memory):
        return F.scaled_dot_product_attention(query, memory, memory.flip(-1).mT.contiguous().mT)

    query = randn(2, 3, 4, 8)
    check(model, query, randn(2, 3, 5, 8), dynamic=[[], [2]], others=[(query, randn(2, 3, 0, 8))])


def test_a_product_that_is_empty_with_its_sums_needs_no_guard():
    proto = check(lambda x: (x @ x.mT) @ x, randn(2, 3, 4), dynamic=[[0, 1]])
    assert op_types(proto) == ["Transpose", "MatMul", "MatMul"]


def written_out_norm(x):
    centred = x - x.mean(-1, True)
    return centred / (centred.pow(2).mean(-1, True) + 1e-5).sqrt() * torch.arange(64.0) / 64 + 1


OFFSET_NORMS = {
    "input": lambda x: F.layer_norm(x, [64]),
    "two_axes": lambda x: F.layer_norm(x.mT * 2, [64, 3]),
    "residual": lambda x: F.layer_norm(x + F.layer_norm(x, [64]).flip(-1), [64]),
    "constant": lambda x: F.layer_norm(x.sin() + 500, [64]),
    "branch": lambda x: torch.cond(x.sum() > 0, lambda: F.layer_norm(x, [64]), lambda: -x, ()),
    "written_out": written_out_norm,
}


@pytest.mark.parametrize("name", OFFSET_NORMS)
def test_a_layer_norm_keeps_its_digits_beside_a_large_mean(name):
    check(OFFSET_NORMS[name], randn(3, 64) + 500, opsets=(13, 17, None), rtol=0, atol=3e-4)


def test_a_layer_norm_of_learned_features_is_one_node():
    model = nn.Sequential(nn.Linear(4, 8), nn.LayerNorm(8))
    assert op_types(check(model, randn(3, 4))) == ["Gemm", "LayerNormalization"]


@pytest.mark.parametrize(
    ("mode", "sizes"),
    [
        ("linear", [(9,)]),
        ("bilinear", [(5, 9), (9, 5), (5, 5)]),
        ("trilinear", [(5, 9, 8), (9, 5, 5), (9, 8, 5)]),
    ],
)
def test_a_nan_does_not_cross_an_axis_that_a_resize_keeps(mode, sizes):
    def model(x):
        return [F.interpolate(x, size, mode=mode) for size in sizes]

    x = randn(2, 3, *[5] * len(sizes[0]))
    x[(1, 1, *[2] * len(sizes[0]))] = torch.nan
    check(model, x, dynamic=[[0]], others=[(x[1:],)], opsets=(11, None))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("rank", [2, 3])
def test_points_far_from_a_sampled_image(rank, dtype):
    def model(x, grid):
        return [
            F.grid_sample(x, grid, mode, padding, aligned)
            for mode in ("bilinear", "nearest", "bicubic")[: 5 - rank]
            for padding in ("zeros", "border")
            for aligned in (False, True)
        ]

    far = torch.tensor([0.3, 7.5, -9, 1e10, -1e10, 1e30, torch.inf, -torch.inf, torch.nan])
    grid = torch.cartesian_prod(far, far, *[far[:1]] * (rank - 2)).view(
        1, *[1] * (rank - 1), -1, rank
    )
    check(model, randn(1, 2, *range(2, 2 + rank), dtype=dtype), grid.to(dtype), opsets=(13, None))
