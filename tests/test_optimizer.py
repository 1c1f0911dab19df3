"""What is simplified as nodes are emitted, and that it changes no result."""

from pathlib import Path

import pytest
import torch
from kit import assert_matches, convert, op_types, run, save
from torch import nn

X = torch.randn(2, 3, 4)


@pytest.mark.parametrize(
    "model, expected",
    [
        (lambda x: x.sin() + x.sin(), ["Sin", "Add"]),
        (lambda x: (x.cos(), x.sin())[1], ["Sin"]),
        (lambda x: x + torch.arange(4).float().mul(2).flip(0), ["Add"]),
        (lambda x: x.double().float().sin() * 1, ["Sin"]),
        (lambda x: x.half().float(), ["Cast", "Cast"]),
        (lambda x: x.transpose(0, 1).transpose(1, 2), ["Transpose"]),
        (lambda x: x.mT.mT.sin(), ["Sin"]),
        (lambda x: x.flatten(1).unsqueeze(1).view(x.shape[0], 2, 6), ["Reshape"]),
        (lambda x: x.view(x.shape[0] * 3, 4), ["Reshape"]),
        (lambda x: x[:, :1].expand(x.shape[0], 5, 4), ["Slice", "Expand"]),
        (lambda x: x[:, :, 0:9].sin(), ["Sin"]),
    ],
)
def test_simplifications(model, expected):
    save(model, X, dynamic=[[0]])
    other = torch.randn(5, 3, 4)
    assert op_types(convert()) == expected
    optimised = run(other)
    convert("--no-optimize")
    torch.testing.assert_close(run(other), optimised, rtol=0, atol=0)
    assert_matches(model, other)


def test_random_nodes_are_not_shared():
    save(lambda x: torch.rand_like(x) - torch.rand_like(x), X)
    convert()
    assert run(X)[0].abs().max() > 0


def test_a_small_constant_is_not_blown_up():
    save(lambda x: x.sum() + torch.ones(500, 500).tril(), X)
    convert()
    assert Path("m.onnx").stat().st_size < 2000


def test_an_axis_that_may_be_empty_gets_no_ambiguous_reshape():
    class Net(nn.Module):
        def forward(self, x):
            return x.view(x.shape[0], x.shape[1] * 4)

    shapes = ({0: torch.export.Dim("batch"), 1: torch.export.Dim("length")},)
    torch.export.save(torch.export.export(Net(), (X,), dynamic_shapes=shapes), "m.pt2")
    convert()
    for shape in ((0, 3, 4), (2, 0, 4)):
        assert_matches(Net(), torch.ones(shape))


def test_simplifying_reaches_into_subgraphs():
    def model(x):
        return torch.cond(x.sum() > 0, lambda v: v.sin() + v.sin(), lambda v: v.mT.mT.cos(), (x,))

    save(model, X)
    kinds = op_types(convert())
    assert kinds.count("Sin") == 1 and "Transpose" not in kinds
    for sample in (X.abs(), -X.abs()):
        assert_matches(model, sample)
