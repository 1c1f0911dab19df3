import onnx
import pytest
import torch
import torch.ao.quantization.fx._decomposed
from kit import check, op_types, refusal, save
from torch import nn
from torch.ao import quantization
from torch.nn import functional as F

decomposed = torch.ops.quantized_decomposed

RANGES = [
    (0, 255, torch.uint8),
    (-127, 127, torch.int8),
    (-8, 7, torch.int8),
    (0, 15, torch.uint8),
    (-1000, 32767, torch.int16),
    (-(2**20), 2**20, torch.int32),
]


@pytest.mark.parametrize("levels", RANGES)
def test_each_granularity_honours_the_range(levels):
    def round_trips(x, scales, zeros):
        layouts = {
            "per_tensor": (0.125, 3, *levels),
            "per_channel": (scales[:, 0], zeros[:, 0], 0, *levels),
        }
        results = []
        for name, arguments in layouts.items():
            results.append(getattr(decomposed, f"quantize_{name}")(x, *arguments))
            results.append(getattr(decomposed, f"dequantize_{name}")(results[-1], *arguments))
        for name, arguments in {
            "per_token": (scales[:, :1], zeros[:, :1], *levels),
            "per_channel_group": (scales, zeros, *levels, 4),
        }.items():
            results.append(getattr(decomposed, f"quantize_{name}")(x, *arguments))
            back = getattr(decomposed, f"dequantize_{name}")
            results.append(back(results[-1], *arguments, torch.float32))
        return results

    x = torch.randn(3, 8) * torch.logspace(-1, 3, 8)
    check(round_trips, x, torch.rand(3, 2) + 0.1, torch.randint(5, (3, 2)), opsets=(13, None))


def test_fake_quantisation():
    def fake(x, scales, zeros):
        return [
            (
                torch.fake_quantize_per_tensor_affine(x, 0.1, 2, low, high),
                torch.fake_quantize_per_tensor_affine(x, scales[0], zeros[0], low, high),
                torch.fake_quantize_per_channel_affine(x, scales, zeros, 1, low, high),
                torch.fake_quantize_per_channel_affine(x, scales, zeros + 0.25, 1, low, high),
            )
            for low, high, _ in RANGES
        ]

    zeros = torch.randint(5, (3,), dtype=torch.int32)
    check(fake, torch.randn(9, 3) * 20, torch.rand(3) / 4 + 0.01, zeros, opsets=(13, None))


def test_parameters_chosen_at_run_time():
    def dynamic(x):
        levels = (-128, 127, torch.int8)
        chosen = decomposed.choose_qparams.tensor(x, -128, 127, 1e-7, torch.int8)
        return (
            decomposed.quantize_per_tensor.tensor(x, *chosen, *levels),
            decomposed.choose_qparams_symmetric.tensor(x, 0, 255, 1e-7, torch.uint8),
            decomposed.choose_qparams_per_token_asymmetric(x, torch.int8),
        )

    check(dynamic, torch.randn(4, 9) + 1)


class QuantisedConv(nn.Module):
    STEP = 0.05

    def __init__(self, inputs, outputs):
        super().__init__()
        self.register_buffer("weight", torch.randint(-127, 128, (outputs, inputs, 3, 3)).char())
        self.register_buffer("scales", (torch.rand(outputs) + 1) / (500 * inputs))
        self.register_buffer("zeros", torch.zeros(outputs, dtype=torch.int64))

    def forward(self, x):
        weight = decomposed.dequantize_per_channel(
            self.weight, self.scales, self.zeros, 0, -127, 127, torch.int8
        )
        levels = (self.STEP, 100, 0, 255, torch.uint8)
        quantised = decomposed.quantize_per_tensor(F.conv2d(x, weight), *levels)
        return decomposed.dequantize_per_tensor(quantised, *levels)


def test_a_convolutional_net_keeps_its_weights_quantised():
    model = nn.Sequential(QuantisedConv(3, 8), QuantisedConv(8, 4))
    proto = check(model, torch.randn(2, 3, 9, 9), rtol=0, atol=QuantisedConv.STEP * 1.001)
    layer = ["DequantizeLinear", "Conv", "QuantizeLinear", "DequantizeLinear"]
    assert op_types(proto) == layer * 2
    stored = [each.data_type for each in proto.graph.initializer if len(each.dims) == 4]
    assert stored == [onnx.TensorProto.INT8] * 2


class Observed(nn.Module):
    """The modules that quantisation-aware training puts on activations and weights."""

    def __init__(self):
        super().__init__()
        recipe = quantization.get_default_qat_qconfig()
        symmetric = recipe.activation.with_args(
            qscheme=torch.per_tensor_symmetric, reduce_range=False
        )
        self.each = nn.ModuleList([recipe.activation(), symmetric(), recipe.weight()])
        self.each.append(recipe.weight.with_args(quant_min=-127)())

    def forward(self, x):
        return [module(x) for module in self.each]


@pytest.mark.filterwarnings("ignore")
def test_quantisation_aware_training():
    x = torch.randn(6, 20)
    x[1], x[2], x[3], x[4] = x[1].abs(), -x[2].abs(), 0, x[4] * 1e-4
    model = Observed()
    model(x)
    save(model, x)
    assert "disable_observer" in refusal()
    model.apply(quantization.disable_observer)
    found = op_types(check(model, x * 1.2, rtol=1e-6, atol=0))
    assert set(found) <= {"Clip", "QuantizeLinear", "DequantizeLinear"}


@pytest.mark.parametrize("ceil_mode", [False, True])
def test_a_max_pool_stays_next_to_its_dequantisation(ceil_mode):
    def pool(levels):
        x = torch.ops.quantized_decomposed.dequantize_per_tensor(
            levels, 0.1, 3, 0, 255, torch.uint8
        )
        return torch.nn.functional.max_pool2d(x, 3, 2, (1, 0), ceil_mode=ceil_mode)

    levels = torch.randint(256, (1, 2, 8, 8), dtype=torch.uint8)
    assert op_types(check(pool, levels)) == ["DequantizeLinear", "MaxPool"]
