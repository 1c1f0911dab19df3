"""With --assume-finite, an op that has a guard for NaN or infinity is its bare node."""

import pytest
import torch
from kit import check, convert, op_types, write_plugin
from torch.nn import functional as F

BARE = {
    "amax": (lambda x: x.amax(1), ["ReduceMax"]),
    "min": (lambda x: x.min(1)[:], ["ReduceMin", "ArgMin"]),
    "argmax": (lambda x: x.argmax(1), ["ArgMax"]),
    "topk": (lambda x: x.topk(2)[:], ["TopK"]),
    "sort": (lambda x: x.sort()[:], ["TopK"]),
    "erf": (torch.erf, ["Erf"]),
    "sign": (torch.sign, ["Sign"]),
    "max_pool": (lambda x: F.max_pool2d(x, 2), ["MaxPool"]),
    "attention": (
        lambda x: F.scaled_dot_product_attention(x, x, x),
        ["Mul", "Transpose", "MatMul", "Softmax", "MatMul"],
    ),
}


@pytest.mark.parametrize("name", BARE)
def test_guards_go(name):
    function, nodes = BARE[name]
    found = op_types(check(function, torch.randn(2, 3, 4, 6), flags=["--assume-finite"]))
    assert sorted(found) == sorted(nodes)


@pytest.mark.not_on_old_torch("cannot record quantile")
def test_only_tests_that_the_model_asks_for_remain():
    def others(x, index):
        return [
            *(*x.median(1), x.quantile(0.3, 1), *x.cummax(1), x.clamp(min=0), x.norm(torch.inf)),
            *(x.scatter_reduce(1, index, -x, "amax"), F.adaptive_max_pool1d(x, 3, True)),
        ]

    args = torch.randn(3, 7), torch.randint(7, (3, 7))
    check(others, *args, flags=["--assume-finite"])
    # The default target would respell IsNaN.
    flags = ["--assume-finite", "--target", write_plugin("target: {}")]
    assert not {"IsNaN", "ReduceL1"} & set(op_types(convert(*flags)))
    asked = check(torch.isnan, torch.tensor([torch.nan, 1]), flags=flags)
    assert op_types(asked) == ["IsNaN"]


@pytest.mark.parametrize("target", ["rknn", "tensorrt"])
def test_hardware_targets_assume_it(target):
    proto = check(torch.nn.MaxPool2d(2), torch.randn(1, 2, 4, 4), flags=["--target", target])
    assert op_types(proto) == ["MaxPool"]
