"""Denied ops are rewritten, and real architectures fit the shipped targets."""

from pathlib import Path

import pytest
import torch
import torchvision
import transformers
import yaml
from kit import assert_matches, check, convert, op_types, refusal, save, write_plugin
from torch.nn import functional as F

TARGETS = Path(__file__).parents[2] / "plugins/targets"
TINY = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "vocab_size": 64}


def allowed(target):
    return set(yaml.safe_load((TARGETS / target / "plugin.yaml").read_text())["target"]["allow"])


class Text(torch.nn.Module):
    def __init__(self, kind, **config):
        super().__init__()
        config = transformers.AutoConfig.for_model(kind, num_hidden_layers=1, **TINY, **config)
        self.model = transformers.AutoModel.from_config(config)

    def forward(self, ids, mask):
        return self.model(input_ids=ids, attention_mask=mask, use_cache=False).last_hidden_state


def text_inputs(batch=2):
    mask = torch.ones(batch, 7, dtype=torch.int64)
    mask[0, 5:] = 0
    return torch.randint(64, (batch, 7)), mask


MODELS = {
    "resnet18": lambda: (torchvision.models.resnet18(), torch.randn(1, 3, 32, 32)),
    "mobilenet_v3": lambda: (torchvision.models.mobilenet_v3_small(), torch.randn(1, 3, 32, 32)),
    "bert": lambda: (Text("bert"), *text_inputs()),
    "llama": lambda: (Text("llama", num_key_value_heads=2), *text_inputs()),
}


@pytest.mark.parametrize("name", MODELS)
def test_models_fit_the_shipped_targets(name):
    model, *args = MODELS[name]()
    save(model.eval(), *args)
    for target, opset in (("rknn", 19), ("tensorrt", 24)):
        proto = convert("--target", target)
        assert proto.opset_import[0].version == opset
        assert set(op_types(proto)) <= allowed(target)
        assert_matches(model, *args)


def test_the_npu_target_names_what_it_cannot_take():
    save(lambda x: x.topk(2)[0], torch.randn(4))
    assert "TopK" in refusal("--target", "rknn")
    save(torch.relu, torch.randn(4), dynamic=[[0]])
    assert "static" in refusal("--target", "rknn")


def zoo(x):
    image = x.reshape(1, 4, 2, 2)
    return [
        *(-x, x.abs(), x.reciprocal(), x - x.mT, x.ceil(), x.abs().sqrt(), x**2, x.clamp(-1, 1)),
        *(f(x) for f in (F.relu, F.leaky_relu, F.elu, F.selu, F.softplus, F.silu, F.mish)),
        *(f(x) for f in (torch.sigmoid, torch.tanh, F.hardsigmoid, F.hardswish, F.gelu)),
        *(~(x > 0) | (x >= 1), (x < 0) ^ (x == x.mT), torch.where(x > 0, x, x.mT), x.tril()),
        *(x.softmax(0), x.log_softmax(1), x.mean(0), x.amin(1), x.norm(dim=1), x.logsumexp(0)),
        *(F.linear(x, x, x[0]), F.layer_norm(x, (4,)), x.repeat(2, 1), x.chunk(2), x[None]),
        *(F.pad(image, (1, 0, 0, 1), "reflect"), F.pixel_shuffle(image, 2), x[:1].expand(3, 4)),
    ]


@pytest.mark.parametrize(
    "denied",
    [
        "Neg Abs Reciprocal Ceil Sqrt Clip Gemm Softplus Sigmoid HardSigmoid HardSwish Not Or Xor",
        "Sub Relu LeakyRelu Elu Selu Mish Tanh Gelu Erf Pow Softmax LogSoftmax ReduceMean Tile",
        "Where Greater GreaterOrEqual Equal Trilu Split Unsqueeze Pad DepthToSpace Expand",
        "ReduceSum ReduceMin ReduceL2 ReduceLogSumExp LayerNormalization Max Min Slice",
    ],
)
def test_denied_ops_are_rewritten(denied):
    target = write_plugin(f"target: {{deny: {denied.split()}}}")
    proto = check(zoo, torch.randn(4, 4), flags=["--target", target])
    assert not set(op_types(proto)) & set(denied.split())
