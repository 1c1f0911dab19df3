"""Targets that lack ops, axes or float32 get other forms of the same model."""

import pytest
import torch
from kit import assert_matches, check, convert, op_types, opweave, refusal, save, write_plugin
from onnx import TensorProto
from torch import nn
from torch.nn import functional as F

IMAGE = torch.randn(2, 4, 16, 16)


def target(keys):
    return "--target", write_plugin(f"target: {{{keys}}}")


def block():
    model = nn.Sequential(nn.Conv2d(4, 4, 3), nn.BatchNorm2d(4), nn.ReLU())
    model(IMAGE)
    return model.eval()


HIGH_RANKS = {
    "unary": lambda x: x.sin().clamp(-0.5, 0.5).double().float(),
    "broadcast": lambda x: x + x[:, :1, :, :1, :, :1] * x[0, 0, 0],
    "where": lambda x: torch.where(x[:1] > 0, x, 0.5),
    "permute": lambda x: x.permute(5, 3, 1, 4, 2, 0),
    "windows": lambda x: x.permute(0, 1, 3, 2, 4, 5),
    "sum": lambda x: x.sum((1, 3, 5)),
    "mean": lambda x: x.mean((2, 3), keepdim=True),
    "softmax": lambda x: x.softmax(2) + x.log_softmax(-1) + x.cumsum(0),
    "search": lambda x: x.argmax(3) + x.topk(1, 3).indices.squeeze(3),
    "join": lambda x: torch.cat(x.split([1, 3], 2)[::-1], 2),
    "slice": lambda x: x[:, 1:, ::2, :, 1].flip(1),
    "index": lambda x: x[:, :, torch.tensor([[3, 0], [1, 1]])],
    "lookup": lambda x: x[:, 0, 0, 0, :, 0][(x[..., 0, 0] > 0).long(), (x[..., 1, 1] > 0).long()],
    "gather": lambda x: x.gather(2, (x > 0).long()),
    "pad": lambda x: F.pad(x, (1, 2, 0, 0, 2, 1), value=3),
    "repeat": lambda x: (
        x.repeat(1, 2, 1, 1, 2, 1) + x[:, :1, :, :1, :1].expand(-1, 6, -1, 2, 6, -1)
    ),
    "matmul": lambda x: (x @ x[:, :1].transpose(-1, -2)) @ x[0, 0, 0, 0],
    "norm": lambda x: F.layer_norm(x, (3, 5), x[0, 0, 0, 0], x[1, 0, 0, 0]),
}


@pytest.mark.parametrize("name", HIGH_RANKS)
@pytest.mark.parametrize("rank, opset, dynamic", [(4, 21, None), (3, 13, None), (4, 21, [[0]])])
def test_axes_are_merged_to_meet_the_rank(name, rank, opset, dynamic):
    def model(x):
        return HIGH_RANKS[name](x.reshape(x.shape[0], 3, 4, 2, 3, 5)).flatten()

    flags = target(f"max_rank: {rank}, assume_finite: true")
    others = [(torch.randn(3, 360),)] if dynamic else []
    proto = check(
        model, torch.randn(2, 360), dynamic=dynamic, others=others, flags=flags, opsets=[opset]
    )
    assert max(len(v.type.tensor_type.shape.dim) for v in proto.graph.value_info) <= rank


def test_attention_meets_the_rank():
    layer = nn.TransformerEncoderLayer(16, 2, 16, batch_first=True).eval()
    check(layer, torch.randn(3, 5, 16), flags=target("max_rank: 4"))


@pytest.mark.parametrize("rule", ["allow: [Conv, Relu]", "deny: [BatchNormalization]"])
def test_an_op_that_folds_away_is_no_obstacle(rule):
    assert op_types(check(block(), IMAGE, flags=target(rule))) == ["Conv", "Relu"]


@pytest.mark.parametrize(
    "rule, model",
    [
        ("allow: [Slice, Reshape]", lambda x: x[:, -1]),
        ("allow: [Slice, Concat]", lambda x: x.index_select(1, torch.tensor([2, 3, 0]))),
        ("allow: [AveragePool]", nn.AdaptiveAvgPool2d(1)),
        ("allow: [AveragePool, Reshape, Transpose]", lambda x: x.mean((0, 2))),
        ("limits: {Conv: {kernel_shape: {max: 7}}}, max_rank: 4", nn.Conv2d(4, 8, 8, 8, groups=2)),
        (
            "limits: {Conv: {kernel_shape: {max: 3}}}",
            nn.Conv2d(4, 8, (7, 4), (2, 3), (3, 1), (1, 2)),
        ),
        ("deny: [Gemm], limits: {MatMul: {B: {constant: true}}}", nn.Linear(16, 8)),
        ("limits: {Softmax: {axis: -1}}", nn.Softmax(1)),
    ],
    ids=["index", "indices", "pool", "mean", "patches", "kernel", "constant", "axis"],
)
def test_an_op_that_is_lacking_takes_another_form(rule, model):
    check(model, IMAGE, flags=target(rule))


@pytest.mark.parametrize("channels, fits", [(8, True), (6, False), (20, False)])
def test_limits_bound_sizes(channels, fits):
    save(nn.Conv2d(4, channels, 1), IMAGE)
    flags = target("limits: {Conv: {W: {size: {0: {max: 16, multiple_of: 4}}}}}")
    said = opweave("check", "m.pt2", *flags, status=0 if fits else 1)
    assert fits or f"with W = float32[{channels}, 4, 1, 1]" in said


@pytest.mark.parametrize("scale", [1, 1e3])
@pytest.mark.parametrize("denied", ["", ", deny: [LayerNormalization, ReduceMean]"])
def test_a_half_model_computes_in_half(scale, denied):
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.block = block()

        def forward(self, x):
            y = F.layer_norm(self.block(x), (14,))
            return F.gelu(F.scaled_dot_product_attention(y, y, y, is_causal=True)).mean((2, 3))

    flags = target("deny_dtypes: [float32, float64]" + denied)
    proto = check(Net().half(), (IMAGE * scale).half(), flags=flags, rtol=1e-2, atol=1e-2)
    assert TensorProto.FLOAT not in {v.type.tensor_type.elem_type for v in proto.graph.value_info}


def test_a_check_needs_no_float32():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.layer = nn.Embedding(9, 8), nn.GRU(8, 8, batch_first=True)

        def forward(self, ids):
            return self.layer(self.table(ids))[0]

    flags = target("deny_dtypes: [float32], passes: [float16], extends: default")
    proto = check(Net().eval(), torch.randint(9, (2, 4)), dynamic=[[0]], flags=flags, atol=1e-2)
    assert any(node.name.startswith("check that") for node in proto.graph.node)
    assert TensorProto.FLOAT not in {v.type.tensor_type.elem_type for v in proto.graph.value_info}


def test_a_half_target_refuses_a_constant_that_half_cannot_hold():
    save(lambda x: x.sin() * 1e6, IMAGE)
    assert "float32" in refusal(*target("deny_dtypes: [float32], passes: [float16]"))


def test_a_refusal_names_its_rule_once():
    layer = nn.TransformerEncoderLayer(16, 2, 16, batch_first=True)
    save(nn.TransformerEncoder(layer, 4).eval(), torch.randn(3, 5, 16))
    said = refusal(*target("deny_dtypes: [float32]"))
    assert said.count("help:") == 1 and "ask for the pass 'float16'" in said and len(said) < 1500
    convert(*target("deny_dtypes: [float32]"), "--pass", "float16")


def test_a_target_adds_to_its_base():
    def model(x):
        return -x.exp().tanh()

    save(model, IMAGE)
    assert {"Tanh", "Mul"} <= set(op_types(convert("--target", "rknn")))
    proto = convert(*target("base: rknn, allow: [Neg], deny: [Tanh]"))
    assert proto.opset_import[0].version == 19
    assert "Neg" in op_types(proto) and "Tanh" not in op_types(proto)
    assert_matches(model, IMAGE)
    assert "did you mean 'rknn'" in refusal(*target("base: rkn"), status=2)


def test_explain_shows_the_rows_of_onnx_ops():
    save(torch.neg, IMAGE)
    said = opweave("explain", "m.pt2", *target("deny: [Neg]"))
    assert "onnx::Neg (1 use" in said and "won: Mul" in said


@pytest.mark.parametrize(
    "mode, dynamic, factors",
    [
        ("nearest", [[2, 3]], [0.25, 0.5, 0.75, 1.5, 2.5]),
        ("nearest-exact", [[2, 3]], [0.25, 0.5]),
        ("nearest", None, [0.4, 0.5, 0.8, 1.25, 1.6]),
        ("nearest-exact", None, [0.5, 0.75, 1.25]),
    ],
)
def test_a_constant_scale_factor_is_one_resize(mode, dynamic, factors):
    def model(x):
        return [F.interpolate(x, scale_factor=factor, mode=mode) for factor in factors]

    others = [(torch.randn(2, 4, *size),) for size in [(9, 11), (150, 301)] if dynamic]
    proto = check(model, IMAGE, dynamic=dynamic, others=others, flags=["--no-checks"])
    assert op_types(proto) == ["Resize"] * len(factors)
