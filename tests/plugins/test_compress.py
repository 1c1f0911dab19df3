"""The shipped passes: float16, int8 and int4."""

import math

import numpy as np
import onnx
import pytest
import torch
from kit import (
    assert_matches,
    attributes,
    convert,
    op_types,
    open_session,
    open_sessions,
    opweave,
    run_in,
    save,
)
from onnx import TensorProto, numpy_helper
from opweave import export, verify
from torch import nn

TARGETS = ["default", "onnxruntime"]


class Tied(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.table = nn.Embedding(501, width)

    def forward(self, ids):
        rows = self.table(ids)
        return rows, nn.functional.linear(rows.tanh(), self.table.weight)


class Formula(nn.Module):
    """A function of the result of a layer that passes its input on, and of that input."""

    def __init__(self, function):
        super().__init__()
        self.layer = nn.Linear(32, 32, bias=False)
        self.function = function
        nn.init.eye_(self.layer.weight)

    def forward(self, x):
        return self.function(self.layer(x), x)


def stored(proto, *dtypes):
    return [each for each in proto.graph.initializer if each.data_type in dtypes]


def weight_bytes(proto):
    return sum(len(each.raw_data) for each in proto.graph.initializer)


def relative_error(got, wanted):
    return float((got.float() - wanted.detach().float()).norm() / wanted.detach().float().norm())


def assert_near(model, *args, within):
    wanted = model(*args)
    wanted = wanted if isinstance(wanted, tuple) else (wanted,)
    for session in open_sessions().values():
        for got, each in zip(run_in(session, *args), wanted, strict=False):
            assert got.dtype == each.dtype and relative_error(got, each) < within


def restored_weight(layer, *flags):
    save(layer, torch.eye(layer.in_features))
    convert(*flags)
    return run_in(open_session(optimise=False), torch.eye(layer.in_features))[0].T


def test_float16_halves_the_weights_and_keeps_the_boundary():
    model = nn.Sequential(
        nn.Conv2d(3, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(32, 32, 3)
    ).eval()
    x = torch.randn(2, 3, 12, 12)
    save(model, x, dynamic=[[0]])
    whole, halved = convert(), convert("--pass", "float16", "--assume-finite")
    assert op_types(halved) == ["Cast", "Conv", "Relu", "MaxPool", "Conv", "Cast"]
    assert weight_bytes(halved) < 0.51 * weight_bytes(whole)
    assert_near(model, torch.randn(3, 3, 12, 12), within=2e-3)


@pytest.mark.parametrize(
    "function",
    [
        lambda y, x: y.abs().repeat(1, 64).sum(-1),
        lambda y, x: y * torch.rsqrt(y.pow(2).mean(-1, keepdim=True) + 1e-12),
        lambda y, x: y * y,
        lambda y, x: y * 1e6,
        lambda y, x: y * 1e-9,
        lambda y, x: y / 1e-4,
        lambda y, x: (y / 50).exp(),
        lambda y, x: y.masked_fill(x > -1e4, torch.finfo(torch.float32).min).softmax(-1),
        lambda y, x: (torch.arange(y.shape[0] * 3000).float()[:, None] @ y[:1] / 1e3).sin(),
    ],
    ids=["sum", "norm", "square", "large", "small", "quotient", "exp", "mask", "angles"],
)
def test_float16_leaves_wide_what_would_overflow(function):
    model, x = Formula(function), (torch.randn(2, 32) * 300).half().float()
    save(model, x, dynamic=[[0]])
    assert stored(convert("--pass", "float16"), TensorProto.FLOAT16)
    assert_near(model, x, within=2e-3)


def test_float16_keeps_a_weight_that_it_cannot_hold():
    model = nn.Linear(32, 32)
    model.weight.data[3, 5] = 1e5
    save(model, torch.randn(2, 32))
    assert "changed nothing" in opweave("convert", "m.pt2", "-o", "m.onnx", "--pass", "float16")
    assert_matches(model, torch.randn(2, 32))


def test_float16_reaches_into_branches():
    layer = nn.Linear(32, 32)

    class Branching(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = layer

        def forward(self, x):
            return torch.cond(x.sum() > 0, lambda x: self.layer(x), lambda x: -x, (x,))

    save(Branching(), torch.rand(2, 32))
    assert stored(convert("--pass", "float16"), TensorProto.FLOAT16)
    for x in (torch.rand(2, 32), -torch.rand(2, 32)):
        assert_near(Branching(), x, within=2e-3)


LAYERS = {
    "matrix": (lambda: nn.Linear(128, 64), (3, 128)),
    "batch": (lambda: nn.Linear(128, 64), (2, 3, 128)),
    "odd": (lambda: nn.Linear(77, 51), (2, 3, 77)),
    "narrow": (lambda: nn.Linear(24, 99), (2, 24)),
    "conv": (lambda: nn.Conv2d(16, 32, 3), (2, 16, 6, 6)),
    "transposed": (lambda: nn.ConvTranspose1d(32, 16, 4), (2, 32, 6)),
    "recurrent": (lambda: nn.GRU(64, 64, batch_first=True), (2, 5, 64)),
}


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name, share, error", [("int8", 0.36, 0.02), ("int4", 0.26, 0.12)])
def test_weights_take_few_bits(layer, target, name, share, error):
    make, shape = LAYERS[layer]
    model, x = make().eval(), torch.randn(shape)
    save(model, x)
    whole, small = convert(), convert("--pass", name, "--target", target)
    is_product = isinstance(model, nn.Linear) and target == "onnxruntime"
    assert ("MatMulNBits" if is_product else "DequantizeLinear") in op_types(small)
    padded = layer in ("odd", "narrow") and is_product
    assert weight_bytes(small) < share * weight_bytes(whole) * (1.4 if padded else 1)
    assert_near(model, x, within=error)


@pytest.mark.parametrize("name", ["int8", "int8:block=16", "int4", "int4:block=64,symmetric=true"])
def test_both_forms_hold_the_same_weights(name):
    layer = nn.Linear(200, 33, bias=False)
    standard = restored_weight(layer, "--pass", name)
    fused = restored_weight(layer, "--pass", name, "--target", "onnxruntime")
    torch.testing.assert_close(fused, standard)


@pytest.mark.parametrize(
    "name, block, steps, gain", [("int4", 32, 15, 0.96), ("int8", 512, 254, 0.99)]
)
def test_scales_leave_less_error_than_the_extremes(name, block, steps, gain):
    layer = nn.Linear(512, 64, bias=False)
    nn.init.normal_(layer.weight)
    blocks = layer.weight.detach().reshape(-1, block)
    low, high = blocks.aminmax(dim=1, keepdim=True)
    if name == "int8":
        high = blocks.abs().amax(1, keepdim=True)
        low = -high
    scale = (high - low) / steps
    zero = (-low / scale).round()
    plain = ((blocks / scale + zero).round().clamp(0, steps) - zero) * scale
    ours = restored_weight(layer, "--pass", name).reshape(-1, block)
    assert relative_error(ours, blocks) < gain * relative_error(plain, blocks)


@pytest.mark.parametrize("name", ["int8", "int4", "int4:symmetric=true"])
def test_rows_of_one_value_or_none_are_exact(name):
    layer = nn.Linear(64, 16, bias=False)
    layer.weight.data = torch.tensor([0, 1, -3, 1e-20, 1e12, 0, 0, 0] * 2)[:, None].repeat(1, 64)
    torch.testing.assert_close(
        restored_weight(layer, "--pass", name), layer.weight, atol=0, rtol=1e-5
    )


@pytest.mark.parametrize("value", [math.inf, math.nan])
def test_a_weight_that_is_not_finite_stays(value):
    model = nn.Linear(64, 64)
    model.weight.data[1, 2] = value
    save(model, torch.randn(2, 64))
    assert "not finite" in opweave("convert", "m.pt2", "-o", "m.onnx", "--pass", "int4")
    assert_matches(model, torch.randn(2, 64))


@pytest.mark.parametrize("width", [32, 80, 128])
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "name, share, error", [("float16", 0.51, 2e-3), ("int8", 0.36, 0.02), ("int4", 0.22, 0.12)]
)
def test_a_tied_embedding_is_stored_once(width, target, name, share, error):
    model = Tied(width)
    save(model, torch.randint(501, (2, 5)), dynamic=[[0, 1]])
    assert weight_bytes(convert("--pass", name, "--target", target)) < share * 501 * width * 4
    for shape in [(2, 5), (1, 1)]:
        assert_near(model, torch.randint(501, shape), within=error)


def test_a_table_of_its_own_has_8_bits_and_only_its_picked_rows_are_restored():
    model = nn.Embedding(300, 64)
    save(model, torch.tensor([1, 2]))
    proto = convert("--pass", "int4")
    assert op_types(proto) == ["Gather", "Gather", "DequantizeLinear"]
    assert [each.dims for each in stored(proto, TensorProto.INT8)] == [[300, 64]]
    assert_near(model, torch.tensor([299, 0]), within=0.01)


def test_the_levels_are_4_bit_tensors_in_blocks():
    save(nn.Linear(128, 9, bias=False), torch.randn(2, 3, 128))
    proto = convert("--pass", "int4:block=64,symmetric=true")
    (levels,) = stored(proto, TensorProto.INT4)
    assert levels.dims == [128, 9] and len(levels.raw_data) == 128 * 9 // 2
    assert attributes(proto.graph.node[0]) == {"axis": 0, "block_size": 64}
    assert np.all(numpy_helper.to_array(*stored(proto, TensorProto.FLOAT)) > 0)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("passes", [["int4", "float16"], ["float16", "int4"], ["float16", "int8"]])
def test_passes_combine(target, passes):
    model, ids = Tied(64), torch.randint(501, (2, 5))
    save(model, ids)
    proto = convert(*(f"--pass={name}" for name in passes), "--target", target)
    assert weight_bytes(proto) < (0.2 if "int4" in passes else 0.3) * 501 * 64 * 4
    assert_near(model, ids, within=0.12)


@pytest.mark.parametrize("opset", [9, 11, 13, 19, 25])
def test_int8_serves_every_opset(opset):
    model, ids = Tied(64), torch.randint(501, (2, 5))
    save(model, ids)
    assert weight_bytes(convert("--pass", "int8", "--opset", opset)) < 0.3 * 501 * 64 * 4
    assert_near(model, ids, within=0.02)


def test_int4_says_which_opset_it_needs():
    save(nn.Linear(64, 64), torch.randn(2, 64))
    assert "it needs opset 21" in opweave("check", "m.pt2", "--pass", "int4", "--opset", 17)


def test_only_a_lossy_pass_that_is_asked_for_runs_and_is_named():
    save(nn.Linear(64, 64), torch.randn(2, 64))
    assert "lossy" not in opweave("convert", "m.pt2", "--target", "onnxruntime")
    assert "ran int4:block=16 (lossy, 1 node)" in opweave(
        "convert", "m.pt2", "--pass=int4:block=16"
    )
    noted = {entry.key: entry.value for entry in onnx.load("m.onnx").metadata_props}
    assert noted == {"opweave.passes": "int4:block=16"}


@pytest.mark.parametrize("name", ["float16", "int8", "int4"])
def test_verify_allows_for_the_pass(name):
    program = export(nn.Linear(256, 64).eval(), (torch.randn(2, 256),), passes=[name])
    assert [(each.name, each.is_lossy) for each in program.report.passes] == [(name, True)]
    assert verify(program).largest_error > 0
    with pytest.raises(Exception, match="elements differ"):
        verify(program, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name, steps", [("int8", 127), ("int4", 7)])
def test_the_errors_of_a_filter_cancel(name, steps):
    layer, flat = nn.Conv2d(64, 16, 3, bias=False), torch.ones(1, 64, 3, 3)
    save(layer, flat)
    convert("--pass", name)
    error = run_in(open_session(), flat)[0] - layer(flat)
    assert error.abs().max() < 0.6 * layer.weight.abs().max() / steps
