"""Each key of a target."""

import onnx
import pytest
import torch
from acme_ops import X
from kit import assert_matches, convert, dims, op_types, opweave, refusal, run, save, write_plugin
from torch import nn
from torch.nn import functional as F


def target(keys):
    return "--target", write_plugin(f"target: {{{keys}}}")


def test_denied_ops_are_rewritten():
    def model(x):
        return F.layer_norm(-x, (4,)).exp().reciprocal().abs()

    save(model, X)
    denied = ["Neg", "Abs", "Reciprocal", "LayerNormalization"]
    proto = convert(*target(f"opset: 19, deny: {denied}"))
    assert not set(op_types(proto)) & set(denied) and proto.opset_import[0].version == 19
    assert_matches(model, X)


def test_check_lists_all_that_is_left():
    class Net(nn.Module):
        def forward(self, x):
            y = x.exp()
            return y.log() + 1

    save(Net(), X)
    said = opweave("check", "m.pt2", *target("allow: [Add]"), status=1)
    line = Net.forward.__code__.co_firstlineno
    assert f"aten::exp to opset 21 (test_target_keys.py:{line + 1}" in said
    assert f"aten::log to opset 21 (test_target_keys.py:{line + 2}" in said
    assert "does not allow Exp" in said and "2 errors" in said


@pytest.mark.parametrize(
    "keys, cause",
    [
        ("limits: {Conv: {kernel_shape: {max: 3}}}, deny: [Add]", "kernel_shape = [5]"),
        ("max_rank: 2", "no rank above 2"),
        ("deny_dtypes: [float32]", "does not allow float32"),
        ("static_shapes: true", "--fix-axis"),
    ],
)
def test_limits(keys, cause):
    save(nn.Conv1d(2, 2, 5), torch.randn(2, 2, 9), dynamic=[[0]])
    assert cause in refusal(*target(keys))


@pytest.mark.parametrize(
    "keys, flags, cause",
    [
        ("opset: 13", ["--opset", "17"], "highest opset of target 'acme' is 13"),
        ("ir_version: 7", ["--opset", "17"], "needs IR version 8"),
        ("opset: 17, ir_version: 7", [], "needs IR version 8"),
        ("allow: [Add], deny: [Add]", [], "not both"),
        ("deny: [Conv], limits: {Conv: {group: 1}}", [], "not allowed at all"),
        ("deny: [Reciprocl]", [], "did you mean 'Reciprocal'"),
        ("narrow_int64: true, deny_dtypes: [int32]", [], "needs int32"),
    ],
)
def test_contradictions(keys, flags, cause):
    save(torch.relu, X)
    assert cause in refusal(*target(keys), *flags, status=2)


def test_an_ir_version_lowers_the_default_opset():
    save(torch.relu, X)
    proto = convert(*target("ir_version: 7"))
    assert (proto.ir_version, proto.opset_import[0].version) == (7, 14)


def test_a_fixed_axis_folds_its_arithmetic_away():
    def model(x):
        return (
            x.reshape(x.shape[0] * 2, 2) / (x.shape[0] + 1) + torch.arange(2 * x.shape[0])[:, None]
        )

    save(model, X, dynamic=[[0]])
    for flags in (["--name-axis", "0:0=batch", "--fix-axis", "batch=1"], ["--fix-axis", "0:0=1"]):
        proto = convert(*flags, *target("static_shapes: true"))
        assert op_types(proto) == ["Reshape", "Div", "Add"] and dims(proto.graph.output[0]) == [
            2,
            2,
        ]
        assert_matches(model, X[:1])
    assert "no axis is named 'batch'" in refusal("--fix-axis", "batch=1", status=2)
    assert "cannot be 5" in refusal("--fix-axis", "0:1=5", status=2)


def test_narrowing_leaves_int64_only_where_onnx_demands_it():
    table = torch.randn(9, 4)

    def model(ids):
        rows = F.embedding(ids[:, 1:] + 1, table)
        return rows.reshape(2, -1), rows.argmax(-1) * 2

    ids = torch.randint(8, (2, 3))
    save(model, ids)
    proto = convert(*target("narrow_int64: true, deny_dtypes: [int64], assume_finite: true"))
    wide = {
        v.name
        for v in proto.graph.value_info
        if v.type.tensor_type.elem_type == onnx.TensorProto.INT64
    }
    assert [node.op_type for node in proto.graph.node if wide & set(node.output)] == ["ArgMax"]
    rows, best = run(ids.int())
    torch.testing.assert_close((rows, best), (model(ids)[0], model(ids)[1].int()))


def test_narrowing_refuses_a_constant_that_does_not_fit():
    save(lambda ids: ids + 2**40, torch.arange(3))
    assert f"{2**40} does not fit" in refusal(*target("narrow_int64: true"))
