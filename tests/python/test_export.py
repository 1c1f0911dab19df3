"""The arguments of opweave.export."""

import inspect
import io
import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import onnx
import opweave
import pytest
import torch
from kit import DYNAMIC, Fn, assert_matches, dims, op_types, write_plugin
from opweave import builder, export
from torch import nn
from torch.onnx import OperatorExportTypes, TrainingMode

pytestmark = pytest.mark.filterwarnings("ignore:the model is in training mode")
both_front_ends = pytest.mark.parametrize("dynamo", [True, False])
X = torch.linspace(-3, 3, 12).reshape(3, 4)


def mlp():
    return nn.Sequential(nn.Linear(4, 300), nn.ReLU(), nn.Linear(300, 2)).eval()


def boundary(proto):
    return {value.name: dims(value) for value in (*proto.graph.input, *proto.graph.output)}


class Nested(nn.Module):
    def forward(self, parts, flag=True, *, scale, absent=None):
        return {"total": parts["a"] + parts["b"][0] * scale, "rest": (None, -scale)}


@torch.library.custom_op("tests_export::opaque", mutates_args=())
def opaque(x: torch.Tensor) -> torch.Tensor:
    return x * 3


opaque.register_fake(torch.empty_like)


def test_every_argument_of_the_peer_is_taken():
    theirs = list(inspect.signature(torch.onnx.export).parameters)
    ours = list(inspect.signature(export).parameters)
    assert ours[:3] == theirs[:3] and set(theirs) <= set(ours)


@pytest.mark.parametrize("name", list(inspect.signature(export).parameters))
def test_a_wrong_type_is_named(name):
    with pytest.raises(TypeError, match=f"^{name} must be"):
        export(**{"model": nn.ReLU(), "args": (X,), name: 1.5})


@both_front_ends
def test_dynamic_axes_with_an_example_of_size_one(dynamo):
    model = mlp()
    axes = {"in": {0: "batch"}, "out": {0: "batch"}}
    names = {"input_names": ["in"], "output_names": ["out"]}
    export(model, X[:1], "m.onnx", dynamic_axes=axes, opset_version=13, dynamo=dynamo, **names)
    proto = onnx.load("m.onnx")
    assert boundary(proto) == {"in": ["batch", 4], "out": ["batch", 2]}
    assert proto.opset_import[0].version == 13
    assert_matches(model, X)


@both_front_ends
def test_nested_arguments_and_keywords(dynamo):
    parts, kwargs = {"a": X, "b": [X + 1]}, {"scale": X * 2, "absent": None}
    axes = {"parts_a": [0], "parts_b_0": {0: "n"}, "scale": {-2: "n"}}
    program = export(Nested(), (parts, True, kwargs), dynamic_axes=axes, dynamo=dynamo)
    assert list(boundary(program.model_proto)) == [*axes, "total", "rest_1"]
    y = torch.randn(5, 4)
    total, rest = program({"b": [y + 1], "a": y}, True, absent=None, scale=y * 2)
    torch.testing.assert_close((total, rest), (y + (y + 1) * y * 2, -y * 2))


def test_axis_names_of_dynamic_shapes():
    batch = torch.export.Dim("batch")
    shapes = {"parts": {"a": (batch, "width"), "b": [{0: batch, 1: "width"}]}, "scale": None}
    program = export(
        Nested(), ({"a": X, "b": [X + 1]},), kwargs={"scale": X[0, 0]}, dynamic_shapes=shapes
    )
    assert boundary(program.model_proto)["total"] == ["batch", "width"]


def test_dynamic_shapes_by_input_names():
    options = {"input_names": ["a", "b"], "dynamic_shapes": {"b": {0: "rows"}}}
    proto = export(Fn(lambda x, k, y: x[0] * k + y), (X, 2, X + 1), **options).model_proto
    assert boundary(proto) == {"a": [3, 4], "b": ["rows", 4], "output": ["rows", 4]}


def test_a_mask_on_the_result_of_a_mask():
    def forward(x):
        kept = x[x[:, 0] > -2]
        return kept[kept > 0]

    export(Fn(forward), X, dynamic_shapes=(({0: DYNAMIC},),), verify=True)


def test_an_exported_program_takes_names_but_no_new_dynamic_axes():
    exported = torch.export.export(mlp(), (X,), dynamic_shapes=({0: DYNAMIC},))
    program = export(exported, dynamic_shapes=({0: "rows"},))
    assert dims(program.model_proto.graph.output[0]) == ["rows", 2]
    with pytest.raises(ValueError, match="axis 1 of 'input' is static"):
        export(exported, dynamic_axes={"input": [1]})


def test_a_range_that_the_model_narrows_is_reported():
    model = Fn(lambda x: x + torch.arange(8.0)[: x.shape[0], None])
    with pytest.warns(opweave.ExportWarning, match="max=8"):
        export(model, (X,), capture="export", dynamic_shapes=(({0: torch.export.Dim("rows")},),))


def test_a_stale_key_of_dynamic_axes_is_reported():
    with pytest.warns(opweave.ExportWarning, match="'inptu'"):
        export(nn.ReLU(), X, dynamic_axes={"inptu": [0]})


def test_an_output_axis_that_stays_static_is_reported():
    with pytest.warns(opweave.ExportWarning, match="output 'y' is fixed at 3"):
        export(nn.ReLU(), X, output_names=["y"], dynamic_axes={"y": {0: "batch"}})


@both_front_ends
def test_one_tensor_for_two_inputs(dynamo):
    model = Fn(lambda a, b: a - 2 * b)
    export(model, (X, X), "m.onnx", dynamo=dynamo)
    assert_matches(model, X, X.flip(0))


@pytest.mark.parametrize(
    "layer",
    [
        nn.LSTM(4, 6, 2, bidirectional=True, proj_size=3),
        nn.GRU(4, 6, batch_first=True),
        nn.RNN(4, 6, nonlinearity="relu"),
    ],
)
def test_recurrent_layers_keep_a_dynamic_length(layer):
    export(layer, torch.randn(2, 5, 4), "m.onnx", dynamic_shapes=({0: DYNAMIC, 1: DYNAMIC},))
    assert_matches(layer, torch.randn(7, 3, 4))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("affine", [True, False])
def test_batch_norms_are_captured_as_torch_export_captures_them(layout, affine):
    model = nn.Sequential(nn.BatchNorm2d(3, affine=affine), nn.Flatten()).eval()
    model[0].running_mean.normal_()
    x, shapes = torch.randn(2, 3, 4, 5).to(memory_format=layout), ({0: DYNAMIC, 2: DYNAMIC},)

    def recorded(program):
        nodes = program.graph.nodes
        values = [(node.target, node.meta["val"]) for node in nodes if node.op == "call_function"]
        return [str((op, value.dtype, value.shape, value.stride())) for op, value in values]

    ours = export(model, x, "m.onnx", dynamic_shapes=shapes).exported_program
    assert recorded(ours) == recorded(torch.export.export(model, (x,), dynamic_shapes=shapes))
    assert_matches(model, torch.randn(3, 3, 6, 5))


@both_front_ends
def test_weights_as_inputs(dynamo):
    model, names = mlp(), ["input", "0.weight", "0.bias", "2.weight", "2.bias"]
    for options, stored in [
        ({"export_params": False}, 0),
        ({"keep_initializers_as_inputs": True}, 4),
    ]:
        program = export(model, X, dynamo=dynamo, **options)
        graph = program.model_proto.graph
        assert sorted(value.name for value in graph.input) == sorted(names)
        assert sum(tensor.name in names for tensor in graph.initializer) == stored
        torch.testing.assert_close(program(X)[0], model(X))


def test_meta_weights_need_export_params_off():
    model = mlp().to("meta")
    with pytest.raises(opweave.CaptureError, match=r"0\.weight.*meta"):
        export(model, X.to("meta"))
    assert len(export(model, X.to("meta"), export_params=False).model_proto.graph.input) == 5


def test_tied_and_strided_weights():
    model = nn.Sequential(nn.Linear(40, 40, bias=False), nn.Linear(40, 40, bias=False))
    model[0].weight = model[1].weight = nn.Parameter(torch.randn(41, 80)[1:, ::2].t())
    program = export(model, torch.randn(2, 40), verify=True)
    assert len(program.model_proto.graph.initializer) == 1


def test_destinations():
    model, buffer = mlp(), io.BytesIO()
    export(model, X, Path("a.onnx"))
    export(model, X, "b.onnx", external_data=False)
    export(model, X, buffer)
    assert sorted(os.listdir()) == ["a.onnx", "a.onnx.data", "b.onnx"]
    assert buffer.getvalue() == Path("b.onnx").read_bytes()
    with pytest.raises(opweave.UsageError, match="missing"):
        export(model, X, "missing/m.onnx")


@both_front_ends
def test_training_mode_is_set_and_restored(dynamo):
    model = nn.Dropout(0.5)
    program = export(model, X, training=TrainingMode.EVAL, dynamo=dynamo)
    assert model.training
    assert torch.equal(program(X)[0], X)
    program = export(model.eval(), X, training=TrainingMode.TRAINING, dynamo=dynamo)
    assert not model.training
    assert not torch.equal(program(X)[0], X)


def test_a_model_left_in_training_mode_is_reported():
    with pytest.warns(opweave.ExportWarning, match="training mode") as caught:
        export(nn.Dropout(), X)
    assert caught[0].filename == __file__


@both_front_ends
def test_the_model_knows_that_it_is_exported(dynamo):
    model = Fn(lambda x: x.sin() if torch.onnx.is_in_onnx_export() else x.cos())
    assert op_types(export(model, X, dynamo=dynamo, verify=True).model_proto) == ["Sin"]
    assert not torch.onnx.is_in_onnx_export()


def test_folding_can_be_turned_off():
    model, x = nn.Sequential(nn.Conv1d(3, 2, 1), nn.BatchNorm1d(2)).eval(), X[None]
    for options in ({"optimize": False}, {"do_constant_folding": False}):
        assert "BatchNormalization" in op_types(export(model, x, **options).model_proto)
    assert op_types(export(model, x).model_proto) == ["Conv"]


def test_modules_as_functions():
    proto = export(mlp(), X, export_modules_as_functions={nn.Linear}).model_proto
    assert proto.functions
    assert "Gemm" not in op_types(proto)


def test_a_module_row_gets_its_call_signature():
    class Mix(nn.Module):
        def forward(self, a, b):
            return b * 2 - a

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.mix = Mix()

        def forward(self, x):
            return self.mix(x.sin(), x.cos())

    plugin = write_plugin('modules: [{class: "*.Mix", node: com.acme::Mix}]')
    proto = export(Net(), X, plugins=[plugin], custom_opsets={"com.acme": 7}).model_proto
    sine, cosine, mix = proto.graph.node
    assert list(mix.input) == [sine.output[0], cosine.output[0]]
    assert {each.domain: each.version for each in proto.opset_import}["com.acme"] == 7


def test_a_failure_carries_the_diagnostics_and_leaves_only_the_report():
    with pytest.raises(opweave.ConversionError, match=r"opaque.* \(test_export.py:") as caught:
        export(Fn(lambda x: opaque(x) + 1), X, "m.onnx", report="report.json")
    assert [each.code for each in caught.value.diagnostics] == ["unsupported-op"]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert os.listdir() == ["report.json"]
    assert "opaque" in json.dumps(json.loads(Path("report.json").read_text()))


@pytest.mark.runs_fallback
@both_front_ends
def test_fallback(dynamo):
    kind = OperatorExportTypes.ONNX_ATEN_FALLBACK
    program = export(Fn(lambda x: opaque(x) + 1), X, operator_export_type=kind, dynamo=dynamo)
    assert op_types(program.model_proto) == ["ATen", "Add"]
    torch.testing.assert_close(program(X)[0], X * 3 + 1)


def test_artifacts(capsys):
    wanted = {"report": True, "profile": True, "dump_exported_program": True, "verbose": True}
    export(nn.ReLU(), X, artifacts_dir="made", **wanted)
    assert sorted(path.suffix for path in Path("made").iterdir()) == [".html", ".prof", ".pt2"]
    assert "captured" in capsys.readouterr().out


def test_each_export_keeps_its_own_report():
    exported = torch.export.export(nn.ReLU(), (X,))
    for _ in range(5):
        export(exported, report=True, artifacts_dir="made", verbose=0)
    assert len(os.listdir("made")) == 5


def test_names_may_be_the_keys_of_a_dict():
    proto = export(mlp(), X, input_names={"rows": 0}.keys()).model_proto
    assert proto.graph.input[0].name == "rows"


def test_input_names_go_on_to_the_weights_with_dynamo_off():
    model, names = mlp(), ["x", "first", "second"]
    program = export(model, X, input_names=names, export_params=False, dynamo=False)
    assert list(boundary(program.model_proto))[:5] == [*names, "2.weight", "2.bias"]
    torch.testing.assert_close(program(X)[0], model(X))
    with pytest.raises(opweave.UsageError, match="names"):
        export(model, X, input_names=list("abcdef"), dynamo=False)


def test_a_list_is_one_argument_with_dynamo_off():
    program = export(Fn(lambda xs: xs[0] - xs[1]), [X, X * 3], dynamo=False)
    torch.testing.assert_close(program([X, X * 2])[0], -X)


def test_axes_keep_their_names_in_a_second_export():
    first = export(mlp(), X, dynamic_shapes=({0: "batch"},)).exported_program
    assert boundary(export(first).model_proto)["input"] == ["batch", 4]
    renamed = export(first, dynamic_shapes=({0: "rows"},))
    assert boundary(renamed.model_proto)["input"] == ["rows", 4]


def test_a_capture_failure_names_a_way_out():
    with pytest.raises(opweave.CaptureError, match="help: change the line"):
        export(Fn(lambda x: x if x.sum() > 0 else -x), X, capture="export")


def test_ctrl_c_stops_the_conversion_and_leaves_no_file(request):
    # A shell makes its background jobs ignore SIGINT.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))

    @builder.translation
    def interrupt(x):
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        export(mlp(), X, "m.onnx", custom_translation_table={torch.ops.aten.relu: interrupt})
    assert os.listdir() == []


def test_a_uid_without_a_name():
    script = (
        "import pwd\n"
        "def nobody(uid): raise KeyError(uid)\n"
        "pwd.getpwuid = nobody\n"
        "import opweave, torch\n"
        "opweave.export(torch.nn.ReLU().eval(), torch.ones(2), 'm.onnx')\n"
    )
    names = ("USER", "LOGNAME", "LNAME", "USERNAME")
    environment = {name: value for name, value in os.environ.items() if name not in names}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert op_types(onnx.load("m.onnx")) == ["Relu"]


def test_torch_export_takes_over_where_the_direct_capture_fails():
    def forward(x):
        y = x * 2
        y.flatten(0, 0).unsqueeze_(0)
        return y

    with pytest.raises(opweave.CaptureError, match='capture="export"'):
        opweave.export(Fn(forward).eval(), X, capture="direct")
    (note,) = opweave.export(Fn(forward).eval(), X, verify=True).report.diagnostics
    assert (note.severity, note.code) == ("note", "captured-by-export")
    assert "test_export.py:" in note.message


def test_where_both_captures_fail_the_error_points_to_neither():
    with pytest.raises(opweave.CaptureError, match=r"(?s)memory.*cannot capture either"):
        opweave.export(Fn(lambda x: x + x.untyped_storage()[0]).eval(), X)
