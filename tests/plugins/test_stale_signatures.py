"""A plugin whose signature is not, or no longer, that of its op."""

import opweave as package
import pytest
import torch
from acme_ops import X, bump, swish
from kit import Fn, assert_matches, capture, convert, opweave, refusal, save, write_plugin


@torch.library.custom_op("acme::minus", mutates_args=())
def minus(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return a - b


@torch.library.custom_op("acme::drain", mutates_args=["x"])
def drain(x: torch.Tensor) -> torch.Tensor:
    return x.sub_(1) * 2


minus.register_fake(lambda a, b: torch.empty_like(a))
drain.register_fake(torch.empty_like)


def writing(op):
    def model(x):
        y = x.clone()
        return op(y), y

    return model


def plugin(signature, row, name="acme"):
    op = signature.partition("(")[0]
    return write_plugin(f"signatures: ['{signature}']\nops: [{{op: {op}, {row}}}]", name)


STALE = {
    "order": (lambda x: minus(x, x * x), "minus(Tensor b, Tensor a) -> Tensor", "node: Sub"),
    "type": (lambda x: swish(x, 2.5), "swish(Tensor x, int beta=1) -> Tensor", "formula: x * beta"),
    "argument": (lambda x: swish(x, 2.5), "swish(Tensor x) -> Tensor", "formula: silu(x)"),
    "only a write": (writing(bump), "bump(Tensor x, float step=1.) -> ()", "formula: x + step"),
    "write": (writing(drain), "drain(Tensor x) -> Tensor", "formula: (x - 1) * 2"),
}


@pytest.mark.parametrize("kind", STALE)
def test_python_names_both_signatures(kind):
    model, signature, row = STALE[kind]
    with pytest.raises(package.Error) as caught:
        package.export(Fn(model).eval(), (X,), plugins=[plugin("acme::" + signature, row)])
    real = getattr(torch.ops.acme, signature.partition("(")[0]).default._schema
    assert f"plugin.yaml:5 declares acme::{signature}" in str(caught.value)
    assert str(real) in str(caught.value)


@pytest.mark.parametrize("kind", STALE)
def test_the_command_goes_by_the_recorded_call(kind):
    model, signature, row = STALE[kind]
    program = capture(model, X)
    # A write beside a result shows only once the program is functional.
    torch.export.save(program.run_decompositions({}) if kind == "write" else program, "m.pt2")
    said = refusal("--plugin", plugin("acme::" + signature, row), status=2)
    assert "stale signature" in said and signature in said and "kit.py:" in said


def test_the_real_default_counts():
    folder = plugin("acme::swish(Tensor x, float beta=1.) -> Tensor", "formula: x*sigmoid(x*beta)")
    package.export(Fn(swish).eval(), (X,), "m.onnx", plugins=[folder])
    assert_matches(swish, X)


def test_a_stale_plugin_that_is_overridden_does_no_harm():
    model, signature, row = STALE["order"]
    stale = plugin("acme::" + signature, row)
    table = {torch.ops.acme.minus.default: lambda a, b: a - b}
    package.export(
        Fn(model).eval(), (X,), "m.onnx", plugins=[stale], custom_translation_table=table
    )
    assert_matches(model, X)


def test_a_built_in_op_has_one_signature():
    folder = plugin("aten::atan2(Tensor other, Tensor self) -> Tensor", "node: Sub")
    real = "aten::atan2(Tensor self, Tensor other) -> Tensor"
    assert real in opweave("plugin", "check", folder, status=2)
    save(torch.atan2, X, X + 1)
    assert real in refusal("--plugin", folder, status=2)
    save(torch.relu, X)
    convert("--plugin", folder)
