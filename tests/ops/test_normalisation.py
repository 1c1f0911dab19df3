import pytest
import torch
from kit import check, op_types
from torch import nn
from torch.nn import functional as F

aten = torch.ops.aten


def test_layers_in_eval_are_one_node_each():
    model = nn.Sequential(nn.BatchNorm1d(3), nn.InstanceNorm1d(3), nn.LayerNorm(5), nn.RMSNorm(5))
    model(torch.randn(4, 3, 5) + 2)
    assert op_types(check(model.eval(), torch.randn(2, 3, 5), opsets=(13, 23))) == [
        "BatchNormalization",
        "InstanceNormalization",
        "LayerNormalization",
        "RMSNormalization",
    ]


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float16, 1e-2), (torch.float32, 1e-4), (torch.float64, 1e-11)]
)
def test_every_form(dtype, tolerance):
    def normalise(x, weight, bias):
        return (
            F.batch_norm(x, bias, weight.abs() + 1, weight),
            F.instance_norm(x, bias=bias, eps=0.1),
            F.group_norm(x, 2, weight, bias),
            F.layer_norm(x, x.shape[2:]),
            F.rms_norm(x * 1e-3, [4], weight),
            F.rms_norm(x, [4]),
            aten.native_layer_norm(x, [4], None, bias, 1e-5),
            aten.native_batch_norm(x, weight, bias, None, None, True, 0.1, 1e-5),
            aten.native_group_norm(x, weight, None, x.size(0), 4, x[0, 0].numel(), 2, 1e-5),
        )

    def sample(batch, rows):
        return [torch.randn(shape, dtype=dtype) for shape in [(batch, 4, rows, 4), 4, 4]]

    limits = {"rtol": tolerance, "atol": tolerance}
    check(normalise, *sample(2, 3), dynamic=[[0, 2], [], []], others=[sample(3, 5)], **limits)


def test_training_updates_the_running_statistics():
    def train(x, mean, variance):
        mean, variance = mean.clone(), variance.clone()
        first = F.batch_norm(x, mean, variance, training=True, momentum=0.3)
        second = F.instance_norm(x * 2, mean, variance)
        third = aten._native_batch_norm_legit(x + 1, None, None, mean, variance, True, 0.2, 1e-5)
        return first, second, third, mean, variance

    check(train, torch.randn(4, 3, 5), torch.randn(3), torch.rand(3))


def test_half_input_with_float_parameters():
    def normalise(x, weight):
        return F.batch_norm(x, weight, weight, weight, weight), F.layer_norm(x, [3], weight, weight)

    check(normalise, torch.randn(4, 3).half(), torch.rand(3) + 1, rtol=2e-3, atol=2e-3)
