"""What depends on weights alone is done while converting, and no weight is stored twice."""

from pathlib import Path

import pytest
import torch
from kit import assert_matches, check, convert, op_types
from torch import nn


class Branches(nn.ModuleList):
    def forward(self, *inputs):
        return [branch(x) for branch, x in zip(self, inputs, strict=True)]


class Weights(nn.Module):
    def __init__(self, function, **weights):
        super().__init__()
        self.function = function
        for name, weight in weights.items():
            self.register_buffer(name, weight)

    def forward(self, x):
        return self.function(self, x)


def trained(norm):
    with torch.no_grad():
        for tensor in norm.running_mean, norm.running_var, *norm.parameters():
            tensor.uniform_(0.5, 2)
    return norm.eval()


def initializers(proto):
    return {tensor.name: list(tensor.dims) for tensor in proto.graph.initializer}


def test_batch_norms_merge_into_the_layer_before():
    strided = nn.Conv2d(4, 6, 3).to(memory_format=torch.channels_last)
    layers = [
        (nn.Conv2d(4, 6, 3, bias=False), nn.BatchNorm2d(6)),
        (strided, nn.BatchNorm2d(6, eps=0.1, affine=False)),
        (nn.ConvTranspose2d(4, 6, 2), nn.BatchNorm2d(6)),
        (nn.ConvTranspose2d(4, 6, 2, groups=2), nn.BatchNorm2d(6)),
        (nn.Linear(4, 6), nn.BatchNorm1d(6)),
        (nn.Linear(4, 6, bias=False), nn.BatchNorm1d(6)),
    ]
    model = Branches(nn.Sequential(layer, trained(norm)) for layer, norm in layers)
    inputs = [*(torch.randn(2, 4, 5, 5) for _ in range(4)), *torch.randn(2, 3, 4)]
    proto = check(model, *inputs, opsets=[9, None])
    assert op_types(proto) == ["Conv", "Conv", "ConvTranspose", "ConvTranspose", "Gemm", "Gemm"]
    assert {"0.0.weight", "1.0.bias"} <= set(initializers(proto))
    assert op_types(convert("--no-optimize")).count("BatchNormalization") == 6
    assert_matches(model, *inputs)


def test_a_batch_norm_stays_when_others_need_what_it_would_change():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.seen, self.shared = nn.Conv1d(3, 3, 1), nn.Conv1d(3, 3, 1)
            self.rows, self.norm = nn.Linear(3, 3), trained(nn.BatchNorm1d(3))

        def forward(self, x):
            y = self.seen(x)
            return y, self.norm(y), self.shared(self.norm(self.shared(x))), self.norm(self.rows(x))

    assert op_types(check(Net(), torch.randn(2, 3, 3))).count("BatchNormalization") == 3


@pytest.mark.parametrize("external", ["always", "never"])
def test_a_weight_is_transposed_as_it_is_written(external):
    proto = check(nn.Linear(70, 50), torch.randn(2, 3, 70), flags=["--external-data", external])
    assert op_types(proto) == ["MatMul", "Add"]
    assert initializers(proto) == {"weight": [70, 50], "bias": [50]}


def test_tied_weights_are_stored_once():
    model = nn.Sequential(nn.Embedding(300, 40), nn.Linear(40, 300, bias=False))
    model[1].weight = model[0].weight
    check(model, torch.tensor([[1, 7]]))
    assert Path("m.onnx").stat().st_size < 1.1 * model[0].weight.nbytes


def test_views_and_narrowing_casts_of_weights_leave_no_node():
    def forward(self, x):
        first, second = self.packed.chunk(2)
        return x @ first.t() + x @ second.t() + self.table[3, ::2] + self.wide.float().flatten()

    weights = {"packed": torch.randn(80, 30), "table": torch.randn(9, 80)}
    model = Weights(forward, wide=torch.randn(5, 8, dtype=torch.float64), **weights)
    proto = check(model, torch.randn(2, 3, 30), opsets=[11, None])
    assert set(op_types(proto)) == {"MatMul", "Add"}
    assert initializers(proto)["table"] == [40]


def test_no_weight_grows():
    def forward(self, x):
        return (
            x * self.halves.float(),
            x * (self.levels.float() * 0.1),
            x * (self.row.t() * self.row),
        )

    model = Weights(
        forward,
        halves=torch.randn(99, 99).half(),
        levels=torch.randint(-9, 9, (99, 99), dtype=torch.int8),
        row=torch.randn(1, 99),
    )
    check(model, torch.randn(99, 99))
    assert Path("m.onnx").stat().st_size < 99 * 99 * 3 + 3000


def test_small_computations_fold_inside_branches():
    def forward(self, x):
        scaled = lambda t: t * (self.variance + 1).rsqrt()  # noqa: E731
        return torch.cond(x.sum() > 0, scaled, torch.neg, (x,))

    x = torch.rand(2, 50)
    proto = check(Weights(forward, variance=torch.rand(50)), x, others=[(-x,)])
    assert not {"Add", "Sqrt"} & set(op_types(proto))
