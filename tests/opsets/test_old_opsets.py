"""Programs whose nodes are spelled otherwise, or do not exist, at other opsets."""

import onnx
import onnxruntime
import pytest
import torch
from kit import assert_matches, check, op_types, opweave, refusal, save
from torch.nn import functional as F
from torch.torch_version import TorchVersion

EVERY = range(7, 27)
# Each opset at which a spelling or a rewrite begins or ends.
TURNING = (7, 8, 9, 10, 11, 12, 13, 15, 17, 18, 19, 21, 26)
EDGES = [0.0, -0.5, 0.5, 1.5, 2.5, -3.5, 1e-6, 30.0, -30.0, torch.inf, -torch.inf, torch.nan]


def since(first):
    return [opset for opset in TURNING if opset >= first]


def test_a_small_network_at_every_opset():
    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = torch.nn.Conv2d(3, 8, 3, padding=1)
            self.norm = torch.nn.LayerNorm(8)
            self.head = torch.nn.Linear(4, 5, bias=False)

        def forward(self, x):
            x = F.interpolate(F.max_pool2d(F.hardswish(self.conv(x)), 2), scale_factor=2)
            left, right = F.gelu(self.norm(x.flatten(2).mT)).softmax(1).chunk(2, -1)
            return self.head((left * F.relu6(right)).sum(1))

    others = [(torch.randn(3, 3, 6, 6),)]
    check(Net(), torch.randn(2, 3, 6, 6), dynamic=[[0]], others=others, opsets=EVERY)


@pytest.mark.parametrize("opset", [27, 28])
def test_opsets_past_the_one_that_nodes_are_spelled_in(opset):
    def model(x):
        steps = torch.arange(x.shape[0]).unsqueeze(1)
        return F.celu(x).logsumexp(1), steps % 2, F.pixel_unshuffle(x[None, None, :2], 2)

    save(model, torch.randn(3, 4), dynamic=[[0]])
    opweave("convert", "m.pt2", "-o", "m.onnx", "--opset", opset)
    assert [entry.version for entry in onnx.load("m.onnx").opset_import] == [opset]
    if opset <= onnx.defs.onnx_opset_version():
        onnx.checker.check_model("m.onnx", full_check=True)
    if TorchVersion(onnxruntime.__version__) >= "1.32":
        assert_matches(model, torch.randn(5, 4))


def test_pointwise_ops_keep_their_edges():
    def model(x):
        y = x.flip(0)
        return [
            *(f(x) for f in (torch.round, torch.sign, torch.erf, torch.isnan, torch.isinf)),
            *(f(x) for f in (torch.sinh, torch.cosh, torch.asinh, torch.acosh, torch.atanh)),
            *(x == y, x >= y, x <= 0.5, x.clamp(-1, 2), x.clamp(min=0), torch.maximum(x, y[:1])),
            *(torch.where(x > 0, x, y), F.celu(x, 2.0), F.mish(x.nan_to_num(0, 1, -1))),
        ]

    check(model, torch.tensor(EDGES), opsets=TURNING)


def test_integers_are_exact():
    def model(a, b):
        return [a < b, a >= b, a & b, a | b, a ^ b, ~a, a % b, a.fmod(b), a // b, a.cumsum(0)]

    a = torch.tensor([2**62 + 1, -(2**62) - 3, 2**53 + 1, -7, 7, 0, 2**31 + 5])
    b = torch.tensor([2**62, 2**62, 2**53 + 2, 2, -2, -1, 3])
    check(model, a, b, opsets=TURNING)


def test_indexing_with_run_time_sizes():
    def model(x, index):
        spread = index[:, None].expand(-1, x.shape[1])
        return [
            *(x[index], x[index, index], x.gather(0, spread.abs()), x[1:-1:2], x.flip(1)),
            *(x.tril(1), x.triu(-1), x.cumsum(0), x.argmax(-1), x.split([1, x.shape[0] - 1])),
            *(F.pad(x, (1, -1, 2, 0), value=3.0), F.pad(x[None], (1, 2), "circular")),
        ]

    args = torch.randn(5, 4), torch.tensor([3, -1, 0])
    others = [(torch.randn(9, 4), torch.tensor([-3, 2, 2, 1]))]
    check(model, *args, dynamic=[[0], [0]], others=others, opsets=TURNING)


@pytest.mark.parametrize("dynamic", [None, [[], [0], [0]]])
def test_scatter_reduces_repeated_indices(dynamic):
    def model(x, index, rows):
        spread = index[:, None].expand_as(rows)
        reduced = [x.scatter_reduce(0, spread, rows, how) for how in ("sum", "prod", "amax")]
        return [*reduced, x.index_put((index,), rows, accumulate=True)]

    def sample(*index):
        rows = torch.randn(len(index), 3)
        rows[0, 0] = torch.inf  # must stay in its own slot
        return torch.randn(4, 3), torch.tensor(index), rows

    others = [sample(1, 1, 3, 1, 1, 1, 0, 1, 1)] if dynamic else []
    opsets = since(10 if dynamic else 9)
    check(model, *sample(2, 0, 2, 2, 3), dynamic=dynamic, others=others, opsets=opsets)


@pytest.mark.parametrize("dynamic", [None, [[2]]])
def test_pools_round_up_as_pytorch_does(dynamic):
    def model(x):
        return [
            F.max_pool2d(x, 2, 2, 1, ceil_mode=True),
            F.max_pool2d(x, 2, 3, 1, dilation=2, ceil_mode=True, return_indices=True),
            F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.avg_pool2d(x, 2, 3, 1, ceil_mode=True, count_include_pad=False),
        ]

    others = [(torch.randn(1, 2, 17, 8),)] if dynamic else []
    check(model, torch.randn(1, 2, 11, 8), dynamic=dynamic, others=others, opsets=TURNING)


def test_sampling_and_resizing():
    def model(x, theta):
        grid = F.affine_grid(theta, [2, 3, 4, 5], align_corners=False)
        return [
            F.grid_sample(x, grid, "bilinear", "zeros", False),
            F.grid_sample(x, grid, "nearest", "border", True),
            F.grid_sample(x, grid, "bicubic", "reflection", False),
            F.interpolate(x, (4, 11), mode="bilinear", align_corners=True),
            F.interpolate(x, scale_factor=1.7, mode="bicubic"),
            F.interpolate(x, (2, 3), mode="bilinear", antialias=True),
            F.fold(F.unfold(x, 3, padding=1, stride=2), (6, 7), 3, padding=1, stride=2),
        ]

    check(model, torch.randn(2, 3, 6, 7), torch.randn(2, 2, 3), opsets=TURNING, atol=1e-4)


def test_products_and_transforms():
    def model(x):
        return [
            torch.einsum("bij,bkj->bik", x, x),
            torch.einsum("...ii->...", x[..., :3]),
            torch.fft.rfft(x),
            torch.fft.irfft(torch.fft.fft(x, dim=1), 7),
            x.cumprod(2),
            F.rms_norm(x, (6,)),
            F.group_norm(x, 3),
            F.scaled_dot_product_attention(x[None], x[None], x[None], is_causal=True),
        ]

    check(model, torch.randn(2, 3, 6), opsets=TURNING)


def test_a_reshape_to_an_empty_axis_before_allowzero():
    def model(x, mask):
        rows = x[mask]
        return rows.mT.reshape(2, 2, rows.shape[0]), x[:0].reshape(2, 0, 2)

    x = torch.randn(3, 4)
    others = [(x, torch.zeros(3, dtype=torch.bool))]
    check(model, x, torch.tensor([True, False, True]), others=others, opsets=(11, 13, 14))


def test_new_opsets_keep_their_fused_nodes():
    x = torch.randn(2, 4)
    assert op_types(check(F.gelu, x, opsets=[20])) == ["Gelu"]
    assert "Erf" in op_types(check(F.gelu, x, opsets=[19]))


def test_what_an_opset_cannot_say_is_refused():
    save(torch.nonzero, torch.randn(3))
    message = refusal("--opset", 8)
    assert "aten::nonzero" in message and "NonZero" in message
