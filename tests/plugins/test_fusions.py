"""Patterns and modules."""

import pytest
import torch
from acme_ops import X, halve
from kit import assert_matches, attributes, convert, op_types, refusal, save, write_plugin
from torch import nn

SILU = 'patterns: [{match: "x * sigmoid(x)", node: com.acme::Silu, inputs: [x]}]'


def changed_between(x):
    y = x + 1
    gate = y.sigmoid()
    return y.add_(1) * gate


@pytest.mark.parametrize(
    "model, expected",
    [
        (lambda x: x * x.sigmoid(), ["Silu"]),
        (lambda x: x.sigmoid().mul_(x.contiguous()), ["Silu"]),
        (lambda x: x * (x + 1).sigmoid(), ["Add", "Sigmoid", "Mul"]),
        (lambda x: (gate := x.sigmoid(), x * gate), ["Sigmoid", "Silu"]),
        (changed_between, ["Add", "Sigmoid", "Add", "Mul"]),
    ],
)
def test_a_pattern_fuses_only_where_it_matches(model, expected):
    save(model, X)
    assert op_types(convert("--plugin", write_plugin(SILU))) == expected


def test_a_pattern_binds_constants_and_minds_defaults():
    save(lambda x: ((x + 0.25).rsqrt(), torch.add(x, 0.25, alpha=2).rsqrt(), (x + x).rsqrt()), X)
    row = "{match: 'rsqrt(x + eps)', when: {eps: {constant: true}},"
    row += " node: com.acme::R, attributes: {eps: $eps}}"
    model = convert("--plugin", write_plugin(f"patterns: [{row}]"))
    assert [attributes(node) for node in model.graph.node if node.domain] == [{"eps": 0.25}]


def test_a_pattern_covers_an_op_that_has_no_translation():
    save(lambda x: halve(x).relu(), X)
    body = 'signatures: ["acme::halve(Tensor x) -> Tensor"]\n'
    body += "patterns: [{match: 'relu(acme::halve(x))', formula: 'relu(x) / 2'}]"
    convert("--plugin", write_plugin(body))
    assert_matches(lambda x: x.relu() / 2, X)


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.rand(4))

    def forward(self, x):
        with torch.no_grad():
            scale = x.pow(2).mean(-1, keepdim=True).rsqrt()
        return x * scale * self.gain


class Blend(nn.Module):
    def forward(self, a, b):
        return b * 2 - a, a + b


class Blended(nn.Module):
    def __init__(self):
        super().__init__()
        self.blend = Blend()

    def forward(self, x):
        first, second = self.blend(x.sin(), x.cos())
        return first * second.exp()


def test_each_call_of_a_module_becomes_one_node():
    shared = Scaled()
    save(nn.Sequential(Scaled(), nn.ReLU(), shared, shared), X)
    row = '{class: "*.Scaled", node: com.acme::Norm, parameters: [gain]}'
    model = convert("--plugin", write_plugin(f"modules: [{row}]"))
    assert op_types(model) == ["Norm", "Relu", "Norm", "Norm"]
    assert model.graph.node[0].input[1] == "0.gain"


def test_a_module_of_several_tensors_needs_its_signature_kept():
    row = '{class: "*.Blend", formula: "(input1 + input1 - input, input + input1)"}'
    folder = write_plugin(f"modules: [{row}]")
    save(Blended(), X)
    assert "preserve_module_call_signature" in refusal("--plugin", folder, status=0)
    program = torch.export.export(Blended(), (X,), preserve_module_call_signature=("blend",))
    torch.export.save(program, "m.pt2")
    assert op_types(convert("--plugin", folder)).count("Mul") == 1
    assert_matches(Blended(), X)
