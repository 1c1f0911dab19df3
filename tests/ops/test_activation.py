import pytest
import torch
from kit import check, op_types
from torch.nn import functional as F


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-6), (torch.float64, 1e-13)])
def test_activations(dtype, tolerance):
    def activate(x, slopes):
        plain = F.relu, F.relu6, F.silu, F.gelu, F.mish, F.selu, F.elu, F.softplus, F.logsigmoid
        hard = F.hardswish, F.hardsigmoid, F.hardtanh, F.hardshrink, F.softshrink, F.rrelu, F.glu
        return [
            *(function(x) for function in (*plain, *hard)),
            *(F.gelu(x, approximate="tanh"), F.leaky_relu(x, 0.1), F.celu(x, 0.3)),
            *(F.softplus(x, 2, 1), F.threshold(x, 0.5, -2), F.prelu(x, slopes)),
            *(torch.ops.aten.elu(x, 0.3, 2, 0.7), F.prelu(x[0, 0, 0], slopes[:1])),
        ]

    x = torch.cat([torch.randn(44) * 3, torch.tensor([0, 30, -100, torch.nan])]).to(dtype)
    check(
        activate, x.view(2, 3, 8), torch.rand(3, dtype=dtype), rtol=tolerance * 10, atol=tolerance
    )


def test_common_activations_are_one_node():
    proto = check(lambda x: F.hardswish(F.gelu(F.relu6(x.relu()))).sigmoid(), torch.randn(5))
    assert op_types(proto) == ["Relu", "Clip", "Gelu", "HardSwish", "Sigmoid"]
