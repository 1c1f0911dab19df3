"""The forms that `./dev rknn` shows the toolkit to need, without the toolkit."""

import pytest
import torch
from kit import attributes, check
from torch import nn, randn
from torch.nn import functional as F


def nodes(op_type, model, *args):
    graph = check(model, *args, flags=["--target", "rknn"]).graph
    return [node for node in graph.node if node.op_type == op_type]


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"scale_factor": 2}, 2),
        ({"size": (20, 24)}, 2),
        ({"scale_factor": 3}, 1),
        ({"size": (10, 23)}, 1),
        ({"scale_factor": 2, "align_corners": True}, 1),
    ],
)
def test_an_even_bilinear_scale_goes_axis_by_axis(options, count):
    resizes = nodes("Resize", nn.Upsample(mode="bilinear", **options), randn(1, 2, 5, 6))
    assert len(resizes) == count
    assert not any("axes" in attributes(node) for node in resizes)


def test_the_last_of_three_axes_is_not_split():
    splits = nodes("Split", lambda x: (*x.chunk(3, -1), *x.split([2, 4], 1)), randn(2, 6, 12))
    assert [attributes(node)["axis"] for node in splits] == [1, 1]


def test_an_lstm_has_two_tensors_as_its_states():
    layers = nodes("LSTM", nn.LSTM(4, 4, 2, bidirectional=True), randn(5, 1, 4))
    assert len(layers) == 2
    assert all(node.input[5] != node.input[6] for node in layers)
    assert not any("layout" in attributes(node) for node in layers)


@pytest.mark.parametrize("mask", [torch.arange(4) > 1, torch.ones(4, 4).tril(-1).bool()])
def test_blind_queries_are_found_without_infinity(mask):
    args = (*randn(3, 1, 2, 4, 8), mask[None])
    assert len(nodes("Equal", F.scaled_dot_product_attention, *args)) == 1
