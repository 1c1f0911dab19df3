"""Eager-mode quantisation and sparse tensors."""

import math

import onnx
import opweave
import pytest
import torch
from kit import DYNAMIC, Fn, assert_matches, open_sessions, run_in
from torch import nn, randn
from torch.ao import quantization
from torch.ao.nn import quantized
from torch.nn import functional as F

pytestmark = pytest.mark.filterwarnings("ignore", "error::opweave.ExportWarning")


def export(model, x, axes=(0,)):
    shapes = (dict.fromkeys(axes, DYNAMIC),)
    shapes = (shapes,) if isinstance(model, Fn) else shapes
    opweave.export(model.eval(), x, "m.onnx", dynamic_shapes=shapes, capture="direct")
    onnx.checker.check_model("m.onnx", full_check=True)
    return onnx.load("m.onnx")


def assert_within(step, model, x, share):
    """Rounding may pick the next level for a few elements."""
    expected = model(x)
    for session in open_sessions().values():
        error = (run_in(session, x)[0] - expected).abs()
        assert error.max() <= step * 1.01 and (error > step / 100).float().mean() <= share


def largest_weight(proto):
    return max(proto.graph.initializer, key=lambda each: math.prod(each.dims))


class Joins(nn.Module):
    def __init__(self, join):
        super().__init__()
        self.join, self.functional = join, quantized.FloatFunctional()

    def forward(self, x):
        return self.join(self.functional, x, x.transpose(2, 3))


LAYERS = {
    "linear": lambda: nn.Linear(6, 5),
    "conv1d": lambda: nn.Sequential(nn.Flatten(2), nn.Conv1d(4, 6, 3, 2, 1, groups=2)),
    "conv2d": lambda: nn.Conv2d(4, 6, 3, (2, 1), (1, 0), (1, 2)),
    "conv3d": lambda: nn.Sequential(nn.Unflatten(1, (2, 2)), nn.Conv3d(2, 6, 2)),
    "transposed": lambda: nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2),
    "fused": lambda: quantization.fuse_modules(
        nn.Sequential(nn.Conv2d(4, 4, 3), nn.BatchNorm2d(4), nn.ReLU()).eval(), [["0", "1", "2"]]
    ),
    "batch_norm": lambda: nn.BatchNorm2d(4),
    "layer_norm": lambda: nn.LayerNorm(6),
    "group_norm": lambda: nn.GroupNorm(2, 4),
    "instance_norm": lambda: nn.InstanceNorm2d(4, affine=True),
    "relu": lambda: nn.ReLU(inplace=True),
    "relu6": nn.ReLU6,
    "leaky_relu": lambda: nn.LeakyReLU(0.2),
    "elu": nn.ELU,
    "hardswish": nn.Hardswish,
    "hardsigmoid": nn.Hardsigmoid,
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "dropout": nn.Dropout,
    "max_pool": lambda: nn.MaxPool2d(3, 2, 1),
    "average": lambda: nn.AvgPool2d(3, 1, 1),
    "adaptive": lambda: nn.AdaptiveAvgPool2d(2),
    "upsample": lambda: nn.Upsample(scale_factor=2),
    "bilinear": lambda: nn.Upsample(9, mode="bilinear"),
    "mean": lambda: Fn(lambda x: x.mean([2, 3])),
    "moves": lambda: Fn(
        lambda x: x.chunk(2, 1)[1].permute(0, 3, 1, 2).contiguous()[:, 1:].flatten(1)
    ),
    "pad": lambda: nn.ZeroPad2d(1),
    "add": lambda: Joins(lambda f, a, b: f.add(a, b)),
    "add_relu": lambda: Joins(lambda f, a, b: f.add_relu(a, b)),
    "mul": lambda: Joins(lambda f, a, b: f.mul(a, b)),
    "cat": lambda: Joins(lambda f, a, b: f.cat([a, b], 1)),
    "matmul": lambda: Joins(lambda f, a, b: f.matmul(a, b)),
    "add_scalar": lambda: Joins(lambda f, a, _: f.add_scalar(a, 7.3)),
    "mul_scalar": lambda: Joins(lambda f, a, _: f.mul_scalar(a, -0.7)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_static_quantisation(name):
    model = nn.Sequential(quantization.QuantStub(), LAYERS[name](), quantization.DeQuantStub())
    is_per_tensor = name == "transposed"
    model.qconfig = (
        quantization.default_qconfig if is_per_tensor else quantization.get_default_qconfig("x86")
    )
    model = quantization.prepare(model.eval())
    model(randn(8, 4, 6, 6))
    model, x = quantization.convert(model), randn(3, 4, 6, 6)
    proto = export(model, x[:1])
    # That kernel of PyTorch's truncates where the others round.
    assert_within(model[:2](x).q_scale(), model, x, 0.5 if name == "bilinear" else 0.3)
    if name in ("linear", "conv2d"):
        assert largest_weight(proto).data_type == onnx.TensorProto.INT8


@pytest.mark.parametrize("dtype", [torch.qint8, torch.float16])
@pytest.mark.parametrize("kind", [nn.Linear, nn.LSTM, nn.GRU])
def test_dynamic_quantisation(kind, dtype):
    options = {} if kind is nn.Linear else {"num_layers": 2, "bidirectional": True}
    model = quantization.quantize_dynamic(nn.Sequential(kind(8, 6, **options)), dtype=dtype)
    proto = export(model, randn(1, 2, 8), axes=(0, 1))
    assert_matches(model, randn(4, 3, 8), atol=1e-4)
    assert dtype is torch.float16 or largest_weight(proto).data_type == onnx.TensorProto.INT8


def test_a_quantised_embedding():
    model = nn.Sequential(nn.Embedding(9, 8))
    model.qconfig = quantization.float_qparams_weight_only_qconfig
    model = quantization.convert(quantization.prepare(model))
    proto = export(model, torch.tensor([[1, 2]]))
    assert_matches(model, torch.tensor([[8, 0], [3, 3]]))
    assert largest_weight(proto).data_type == onnx.TensorProto.UINT8


def test_an_op_without_a_float_form_is_named():
    def forward(x):
        return torch.quantize_per_tensor(x, 0.1, 128, torch.quint8).topk(2)[0].dequantize()

    with pytest.raises(opweave.CaptureError, match=r"aten::topk.*quantised.*test_encodings.py"):
        export(Fn(forward), randn(2, 4))


SPARSE = {
    "sparse.mm": lambda w, x: torch.sparse.mm(w, x.t()),
    "left": lambda w, x: w @ x.t() + torch.mv(w, x[0])[:, None],
    "right": lambda w, x: x @ w.t(),
    "linear": lambda w, x: F.linear(x, w),
    "addmm": lambda w, x: torch.addmm(x[:, 0], w, x.t(), beta=0.5, alpha=2),
    "dense": lambda w, x: (w * 2).to_dense()[0] + x,
}


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
@pytest.mark.parametrize("name", SPARSE)
def test_a_sparse_weight(name, layout):
    weight = (randn(40, 50) - 2).relu().to_sparse(layout=layout)
    proto = export(Fn(lambda x: SPARSE[name](weight, x)), randn(1, 50))
    assert_matches(lambda x: SPARSE[name](weight, x), randn(3, 50))
    assert name == "dense" or math.prod(largest_weight(proto).dims) < 200


def test_a_sparse_tensor_that_forward_makes():
    def forward(x):
        places = torch.stack([x.argmax(1), torch.arange(x.shape[0])])
        return torch.sparse.mm(torch.sparse_coo_tensor(places, x[:, 0], (4, x.shape[0])), x)

    export(Fn(forward), randn(2, 4))
    assert_matches(forward, randn(7, 4))
