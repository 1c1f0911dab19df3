"""`plugin check` names what parses, but cannot be what its author meant."""

import pytest
import torch
from kit import convert, op_types, opweave, save, write_plugin

GELU = "ops: [{op: aten::gelu, node: com.acme::G, inputs: [self], when: {approximate: %s}}]"
ELU = "ops:\n- op: aten::relu\n  node: %s\n  attributes:\n    alpha: %s"
SUM = "ops: [{op: aten::sum.dim_IntList, formula: self, when: {%s}}]"
SLIPS = [
    ("target:\n\topset: 17", "no tab"),
    ("target:\n  opset: 17\n  \tmax_rank: 4", "illegal tab"),
    ("ops:\n\t- {op: aten::relu, node: Relu}", "no tab"),
    ("ops: [{op: aten::gelu_, formula: 'self * 2'}]", "write it for aten::gelu,"),
    ("ops: [{op: aten::add_.Tensor, formula: self}]", "write it for aten::add.Tensor,"),
    ("patterns: [{match: 'relu_(exp(x))', node: Exp}]", "sees aten::relu in place of aten::relu_"),
    ("ops: [{op: aten::relu, node: Relu, since: 99}]", "never applies"),
    ("signatures: ['a::log(Tensor x) -> ()']\nops: [{op: a::log, formula: x}]", "is dropped"),
    (GELU % "Tanh", "one of none, tanh, not 'Tanh'"),
    (GELU % "{in: [none, tahn]}", "not 'tahn'"),
    (GELU % "null", "cannot be None"),
    (GELU % "1", "takes text"),
    ("ops: [{op: aten::relu, formula: \"gelu(self, approximate='Tanh')\"}]", "not 'Tanh'"),
    (ELU % ("Elu", "0,5"), "takes a number, not '0,5'; write 0.5"),
    (ELU % ("Elu", "[1, 2]"), "takes no list"),
    (ELU % ("com.acme::Elu", "0,5"), "write 0.5"),
    ("ops: [{op: aten::relu, node: com.acme::E, attributes: {alpha: 1,5}}]", "write 1.5"),
    (SUM % "keepdim: yes", "true or false"),
    (SUM % "dtype: Float32", "a dtype such as float32"),
    (SUM % "dim: 0.5", "whole numbers"),
    (SUM % "dim: {min: 2, max: 1}", "never holds"),
    (SUM % "keepdim: {length: 1}", "no list"),
    ("target: {limits: {Resize: {mode: Linear}}}", "one of nearest, linear, cubic"),
    ("target: {avoid: [{op: Conv, when: {auto_pad: valid}}]}", "one of NOTSET"),
]


@pytest.mark.parametrize("body, cause", SLIPS, ids=range(len(SLIPS)))
def test_a_slip_is_named(body, cause):
    assert cause in opweave("plugin", "check", write_plugin(body), status=2)


@pytest.mark.parametrize(
    "body",
    [
        GELU % "{not: tanh}",
        ELU % ("com.acme::Pool", "3,3"),
        SUM % "dim: 1, keepdim: 0, dtype: {in: [null, float32]}",
        "ops: [{op: [aten::gelu, aten::gelu_], formula: self}]",
        "ops:\n- op: aten::relu\t# a tab before a comment\n  node: Relu",
    ],
    ids=range(5),
)
def test_what_is_meant_passes(body):
    assert "sound" in opweave("plugin", "check", write_plugin(body))


def test_a_stored_manifest_with_a_harmless_slip_still_loads():
    save(torch.nn.GELU("tanh"), torch.randn(3))
    assert op_types(convert("--plugin", write_plugin(GELU % "Tanh"))) == ["Gelu"]
