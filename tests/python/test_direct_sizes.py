"""Sizes and numbers stay symbolic in a direct capture, or the model checks them."""

import math

import numpy as np
import onnx
import opweave
import pytest
import torch
from direct_kit import check, export, refusal
from kit import DYNAMIC, assert_matches, dims, op_types, run
from torch import nn, randn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import while_loop
from torch.nn import functional as F


def written(x):
    y = x.clone()
    y[1:, :2] = x[:-1, 2:]
    y[-1] = 3
    y[y < 0] = 0.5
    y[..., [0, 3]] += x[None, :, :2].sum(0)
    y[:, 1].mul_(2)
    y.view(-1).add_(1)
    y.reshape(-1).neg_()
    return y


def asserts(x):
    assert x.shape[0] < 100
    if x.isnan().any() or x.shape != (x + x.sum(0)).shape:
        raise ValueError(f"no good: {x.shape}")
    torch._check(x.shape[0] <= 50)
    return x.relu()


def same_either_way(x, mask=True):
    is_causal = x.shape[0] > 1 and mask is None
    return x * 2 if is_causal else x


def asks_for_contiguity(x):
    x, y = x.sort().values, x.roll(1, 0)
    if not y.is_contiguous():
        raise ValueError
    if not x.is_contiguous():
        x = x.contiguous()
    return x + (y if y.is_contiguous() else y.contiguous())


SYMBOLIC = {
    "asks_for_contiguity": asks_for_contiguity,
    "whole_windows": lambda x: (F.avg_pool1d(x.t(), x.shape[0]), F.max_pool2d(x[None], x.shape)),
    "counts": lambda x: (
        torch.linspace(0, len(x), len(x), device="cpu"),
        F.one_hot(x.argmax(0), len(x)),
    ),
    "attention_scale": lambda x: F.scaled_dot_product_attention(x, x, x, scale=len(x) ** -0.5),
    "arithmetic": lambda x: x * (x.shape[0] // 2 - x.size(0) % 3) / x.numel() ** 0.5,
    "len": lambda x: x.sum(0) / len(x),
    "int": lambda x: x[: int(x.shape[0] * 0.6)],
    "float": lambda x: x / float(x.shape[0]) + float(x.sum()),
    "extremes": lambda x: x[: min(x.shape[0], 3)] * max(2, len(x), 1),
    "math": lambda x: x * math.sqrt(x.shape[0]) + math.ceil(x.shape[0] / 2) + math.log(len(x)),
    "comprehension": lambda x: torch.stack([x.sum() * int(size / 2) for size in x.shape]),
    "isinstance": lambda x: x + isinstance(x.shape[0], int) + isinstance(len(x) / 2, float),
    "item": lambda x: x.new_ones((x > 0).sum().item()) * x.max().item(),
    "tensor_of_sizes": lambda x: (torch.tensor(x.shape), x.new_tensor([[len(x), 0.5]])),
    "tensor_as_index": lambda x: (x[x[:, 0].argmax()], x[: (x[:, 0] > 0).sum()]),
    "tolist": lambda x: x * sum(x[0].tolist()),
    "numpy_on_the_way": lambda x: x * sum(x[0].cpu().numpy().tolist()) + x.sum().numpy().item(),
    "constants": lambda x: torch.cat([x * n for n in torch.arange(3).add_(1).tolist()]),
    "numbers_out": lambda x: (x.shape[0] * 2, x.shape[0] > 2, 3),
    "literal": lambda x: x + torch.tensor([1.0, 2, 3, 4]).mul_(x[0]),
    "strides": lambda x: x.t() * x.t().stride(1) + x.is_contiguous(),
    "strides_of_padding": lambda x: x * F.pad(x.sort().values, (1, 0)).stride(0),
    "copy_after_a_write": lambda x: (x + 1).add_(1).t().contiguous(),
    "pieces": lambda x: [*x.chunk(2, 1), *x.unbind(1), *x.split(3, -1)],
    "written": written,
    "asserts": asserts,
    "same_either_way": same_either_way,
    "cond": lambda x: torch.cond(x.shape[0] > 2, torch.sin, lambda v: v[:1] * 2, (x,)),
    "cond_on_data": lambda x: torch.cond(x.sum() > 0, lambda: x + 1, lambda: x * len(x), ()),
    "while_loop": lambda x: while_loop(lambda v: v.abs().max() > 0.1, lambda v: (v / 2,), (x,)),
    "map": lambda x: map_rows(lambda row: row.softmax(0), x),
    "vmap": lambda x: torch.vmap(lambda row: row[1:].dot(row[:-1]))(x),
    "vmap_of_any_layout": lambda x: torch.vmap(torch.outer)(x.sort().values, x.roll(1, 0)),
    "no_row": lambda x: torch.ops.aten.tanh_backward(x, x.tanh()),
}


@pytest.mark.parametrize("name", SYMBOLIC)
def test_an_example_of_one_row_fixes_nothing(name):
    export(SYMBOLIC[name], randn(1, 4))
    assert not onnx.load("m.onnx").metadata_props
    for rows in 1, 2, 5:
        assert_matches(EAGER.get(name, SYMBOLIC[name]), randn(rows, 4))


def halved(x):
    while x.abs().max() > 0.1:
        x = x / 2
    return x


# Eager PyTorch would compile these.
EAGER = {
    "cond_on_data": lambda x: x + 1 if x.sum() > 0 else x * len(x),
    "cond": lambda x: x.sin() if len(x) > 2 else x[:1] * 2,
    "while_loop": halved,
    "map": lambda x: x.softmax(1),
}


def test_an_empty_example_fixes_nothing():
    check(lambda x: torch.cat([x, x.new_ones(1, 3)]).cumsum(0), randn(0, 3), randn(4, 3))


def test_an_assertion_costs_no_node():
    export(asserts, randn(3, 4))
    assert op_types(onnx.load("m.onnx")) == ["Relu"]


def caught_assertion(x):
    try:
        assert x.shape[0] > 2
    except AssertionError:
        return -x
    return x


def copied_by_reshape(x):
    y = x + 0
    y.t().reshape(-1).add_(1)
    return y


# Each has another path for the other input.
FORKED = {
    "equal": (lambda x: x + torch.equal(x, x.abs()), -torch.ones(3, 4)),
    "squeeze": (lambda x: x.sum(1).squeeze(), torch.ones(1, 4)),
    "cov": (lambda x: x.cov(), torch.ones(1, 4)),
    "split": (lambda x: x.split(2)[-1], torch.ones(5, 4)),
    "caught_assertion": (caught_assertion, torch.ones(2, 4)),
}


@pytest.mark.parametrize("name", FORKED)
def test_what_pytorch_decides_holds_on_every_path(name):
    function, other = FORKED[name]
    check(function, torch.ones(3, 4), other)


# Each holds for three rows of ones, and not for the other input.
ASSUMED = {
    "text": (lambda x: x * {"n3": 5}.get(f"n{x[:, 0].sum().long()}", 7), torch.ones(4, 4)),
    "leaves_python": (lambda x: x * len(bin(int(x.sum()))), torch.ones(3, 4) * 9),
    "float_argument": (
        lambda x: F.layer_norm(x.cumsum(1), [4], eps=x.max().item()),
        torch.ones(3, 4) * 9,
    ),
    "numpy": (lambda x: x * int(np.sum(x[0].long().numpy())), torch.ones(3, 4) * 9),
    "copied_by_reshape": (copied_by_reshape, torch.ones(1, 4)),
}


@pytest.mark.parametrize("name", ASSUMED)
def test_what_python_decides_is_checked(name):
    function, other = ASSUMED[name]
    with pytest.warns(opweave.ExportWarning, match=r"(?s)stops unless.*test_direct_sizes.py:\d+"):
        export(function, torch.ones(3, 4))
    assert_matches(function, torch.ones(3, 4))
    with pytest.raises(Exception, match="check that"):
        run(other)


def test_declared_axes():
    half = torch.export.Dim("half", max=8)
    shapes = (({0: 2 * half}, {0: half}),)
    with pytest.warns(opweave.ExportWarning):
        export(lambda x, y: x.view(-1, 2).sum(1) + y, randn(2), randn(1), dynamic_shapes=shapes)
    assert_matches(lambda x, y: x.view(-1, 2).sum(1) + y, randn(6), randn(3))
    with pytest.raises(Exception, match="check that"):
        run(randn(18), randn(9))
    assert "dynamic_shapes" in refusal(torch.relu, randn(2), dynamic_shapes={"y": {0: DYNAMIC}})


def test_dynamic_axes_with_dynamo_off():
    options = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
    opweave.export(
        nn.Linear(4, 2), randn(1, 4), "m.onnx", dynamo=False, capture="direct", **options
    )
    assert dims(onnx.load("m.onnx").graph.output[0]) == ["batch", 2]


def test_an_int_that_varies():
    def forward(x, count, baked):
        return x[:count] * count + baked

    program = export(forward, randn(5), 1, 2, dynamic_shapes=((None, DYNAMIC, None),), verify=True)
    for count in 0, 3, -2, 9:
        x = randn(5)
        torch.testing.assert_close(program(x, count, 2), (forward(x, count, 2),))


def test_a_static_size_is_written_to_a_dynamic_view():
    def forward(x):
        y = x * 2
        y[:2] = torch.eye(2, 4)
        y[-2:].add_(torch.eye(2, 4))
        return y

    check(forward, randn(3, 4), randn(2, 4), randn(6, 4))
