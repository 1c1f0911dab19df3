"""opweave.verify, its command, and opweave.testing."""

import functools

import onnxruntime
import opweave
import pytest
import torch
from kit import DYNAMIC, Fn, convert, save, write_plugin
from opweave import builder, testing
from opweave.__main__ import main

X = torch.linspace(-3, 3, 12).reshape(3, 4)


def forward(x):
    y = x.sin()
    y = y.relu()
    return y.exp()


LINE = forward.__code__.co_firstlineno + 2
WRONG_RELU = 'ops: [{op: aten::relu, formula: "abs(self)"}]'


def export(function, axes=None, **options):
    return opweave.export(Fn(function).eval(), X, dynamic_shapes=((axes,),), **options)


def test_other_sizes_are_tried_within_the_declared_range():
    result = opweave.verify(export(forward, {0: DYNAMIC}))
    assert result.shapes == [[(3, 4)], [(4, 4)], [(6, 4)], [(1, 4)]]
    half = torch.export.Dim("half", min=2, max=3)
    assert opweave.verify(export(forward, {1: 2 * half})).shapes == [[(3, 4)], [(3, 6)]]


@pytest.mark.parametrize("dynamo", [True, False])
def test_the_first_op_that_diverges_is_named(dynamo):
    with pytest.raises(opweave.VerificationError, match=rf"aten::relu \(test_verify.py:{LINE}"):
        export(forward, plugins=[write_plugin(WRONG_RELU)], dynamo=dynamo, verify=True)


def test_a_translation_that_holds_only_for_the_example():
    table = {
        torch.ops.aten.mean.dim: builder.translation(lambda x, dim: builder.aten.sum(x, dim) / 3)
    }
    program = export(lambda x: x.mean(0), {0: DYNAMIC}, custom_translation_table=table)
    with pytest.raises(opweave.VerificationError, match=r"(?s)\[4, 4\].*aten::mean"):
        opweave.verify(program)


def test_a_capture_that_holds_only_for_the_example():
    program = export(
        lambda x: x.sin() if x.shape[0] < 5 else x.cos(),
        {0: DYNAMIC},
        checks=False,
        capture="export",
    )
    with pytest.raises(opweave.VerificationError, match="the capture does not hold"):
        opweave.verify(program)


def test_sizes_at_which_a_check_stops_the_model_are_skipped_unless_they_are_given():
    with pytest.warns(opweave.ExportWarning):
        program = export(
            lambda x: x.sin() if x.shape[0] < 5 else x.cos(), {0: DYNAMIC}, capture="export"
        )
    assert opweave.verify(program).shapes == [[(3, 4)], [(4, 4)], [(1, 4)]]
    with pytest.raises(opweave.VerificationError, match="check that"):
        opweave.verify(program, samples=[(torch.ones(6, 4),)])


def test_related_axes_stay_related():
    model = Fn(lambda old, new, mask: torch.cat([old, new]) * mask).eval()
    args, shapes = torch.randn(16).split([5, 3, 8]), ({0: "old"}, {0: "new"}, {0: "both"})
    program = opweave.export(model, args, dynamic_shapes=(shapes,))
    lengths = [[n for (n,) in each] for each in opweave.verify(program).shapes]
    assert lengths == [[5, 3, 8], [6, 4, 10], [10, 6, 16], [1, 1, 2]]


def test_the_optimised_session_is_judged_too(monkeypatch):
    opened, session = [], onnxruntime.InferenceSession

    def open_session(model, options, **others):
        opened.append(options.graph_optimization_level.name)
        return session(model if len(opened) == 1 else wrong, options, **others)

    wrong = export(torch.cos).model_proto.SerializeToString()
    monkeypatch.setattr(onnxruntime, "InferenceSession", open_session)
    with pytest.raises(opweave.VerificationError, match="right with ONNX Runtime's optimiser off"):
        export(torch.sin, verify=True)
    assert opened == ["ORT_DISABLE_ALL", "ORT_ENABLE_ALL"]


@pytest.mark.parametrize("way", ["module", "hidden", "program"])
def test_parameters_are_left_alone(way):
    layer, ids = torch.nn.Embedding(9, 4, max_norm=0.5).eval(), torch.tensor([1, 2, 3])
    before, address = layer.weight.clone(), layer.weight.data_ptr()
    model = Fn(functools.partial(layer)).eval() if way == "hidden" else layer
    opweave.export(
        torch.export.export(model, (ids,)) if way == "program" else model, ids, verify=True
    )
    assert torch.equal(layer.weight, before)
    assert layer.weight.data_ptr() == address


@pytest.mark.parametrize("made_within", [False, True])
@pytest.mark.parametrize("verified_within", [False, True])
def test_inference_mode(made_within, verified_within):
    with torch.inference_mode(made_within):
        model = torch.nn.Linear(4, 2).eval()
    with torch.inference_mode(verified_within), torch.no_grad():
        opweave.export(model, X, verify=True)
    assert model.weight.is_inference() == made_within


@torch.library.custom_op("tests_verify::summed", mutates_args=())
def summed(x: torch.Tensor, dims: list[int], dtype: torch.dtype, label: str) -> torch.Tensor:
    return x.sum(dims, dtype=dtype) * len(label)


summed.register_fake(lambda x, dims, dtype, label: x.sum(dims, dtype=dtype))


@pytest.mark.runs_fallback
def test_fallback_nodes_run_in_torch_even_within_control_flow():
    def model(x):
        def branch(v):
            return summed(v * 2, [0], torch.float32, "name") + 1

        return torch.cond(x.sum() < 1, branch, lambda v: v.sum(0), (x,)) * 2

    program = export(model, {0: DYNAMIC}, fallback="aten")
    assert "ATen" in testing.op_types(program)
    assert len(opweave.verify(program, samples=[(X + 5,)]).shapes) == 5


def test_the_command(capsys):
    save(forward, X, dynamic=[[0]])
    convert()
    assert main(["verify", "m.pt2", "m.onnx"]) == 0
    assert "[6, 4]" in capsys.readouterr().out
    convert("--plugin", write_plugin(WRONG_RELU))
    assert main(["verify", "m.pt2", "m.onnx"]) == 1
    assert f"aten::relu (test_verify.py:{LINE}" in capsys.readouterr().err
    assert main(["verify", "m.pt2", "absent.onnx"]) == 2
    assert main(["verify", "m.onnx", "m.onnx"]) == 2


def test_check_covers_opsets_dtypes_and_sizes():
    dtypes = [torch.float16, torch.float32]
    program = testing.check(torch.relu, X, opsets=[9, 21], dtypes=dtypes, dynamic=[[0, -1]])
    assert testing.op_types(program) == ["Relu"]
    row = '{op: aten::relu, since: 18, when: {self: {dtype: float64}}, formula: "abs(self)"}'
    options = {"opsets": [17, 18], "dtypes": [torch.float32, torch.float64]}
    with pytest.raises(AssertionError, match=r"(?s)at opset 18, with torch.float64.*aten::relu"):
        testing.check(torch.relu, X, plugins=[write_plugin(f"ops: [{row}]")], **options)
