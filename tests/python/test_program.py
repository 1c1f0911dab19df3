"""What can be done with the result of an export."""

import os
import resource

import onnx
import onnx_ir
import opweave
import pytest
import torch
from kit import Fn, assert_matches, dims, op_types
from opweave import export
from torch import nn

X = torch.linspace(-3, 3, 12).reshape(3, 4)


@pytest.fixture
def model():
    return nn.Sequential(nn.Conv1d(3, 2, 1), nn.BatchNorm1d(2), nn.Tanh()).eval()


def test_calls(model):
    program = export(model, X[None])
    expected = model(X[None])
    torch.testing.assert_close(program(X[None]), (expected,))
    torch.testing.assert_close(program.call_reference(X[None]), (expected,))
    before_tanh = program.model_proto.graph.node[0].output[0]
    torch.testing.assert_close(
        program.compute_values([before_tanh], (X[None],))[0].tanh(), expected
    )
    with pytest.raises(TypeError, match=r"args\[0\]"):
        program(X, X)


def test_complex_and_bfloat16_values_cross_the_boundary():
    z, b = torch.complex(X, X + 1), X.bfloat16()
    doubled, flipped = export(Fn(lambda z, b: (z * 2, b.t())).eval(), (z, b))(z, b)
    torch.testing.assert_close((doubled, flipped), (torch.view_as_real(z * 2), b.t()))


def test_saving_with_other_options(model):
    program = export(model, X[None])
    program.save("m.onnx", include_initializers=False)
    assert "1.running_var" in [value.name for value in onnx.load("m.onnx").graph.input]
    program.save("m.onnx")
    assert_matches(model, X[None])


def test_weights_written_after_the_export_are_not_mixed_with_old_ones(model):
    program = export(model, X[None])
    model[1].running_var.fill_(9)
    program.save("m.onnx")
    assert_matches(model, X[None])


@pytest.mark.parametrize("changed", ["0.weight", "0.bias", "1.weight", "1.bias"])
def test_nor_are_weights_that_are_written_through_data(model, changed):
    program = export(model, X[None])
    model.get_parameter(changed).data.mul_(0.5).add_(0.1)
    program.save("m.onnx")
    assert_matches(model, X[None])


def test_weights_that_have_another_dtype_by_the_time_of_the_save(model):
    program = export(model, X[None])
    model.double()
    with pytest.raises(opweave.UsageError, match="export the model again"):
        program.save("m.onnx")


def test_fake_weights_are_given_later(model):
    with torch._subclasses.FakeTensorMode():
        fake = nn.Sequential(nn.Conv1d(3, 2, 1), nn.BatchNorm1d(2), nn.Tanh()).eval()
        x = torch.randn(1, 3, 4)
    program = export(fake, x)
    with pytest.raises(opweave.CaptureError, match="apply_weights"):
        program.save("m.onnx")
    program.apply_weights(model.state_dict())
    torch.testing.assert_close(program(X[None])[0], model(X[None]))


def test_calls_with_just_the_inputs():
    program = export(Fn(lambda x, k, y: x * k - y).eval(), (X, 3, X + 1), input_names=["a"])
    for results in program(X, 3, -X), program(X, -X), program(args_2=-X, a=X):
        torch.testing.assert_close(results, (X * 4,))
    with pytest.raises(ValueError, match="has 3 baked in"):
        program(X, 4, X)
    for args, kwargs in ((X, 3), {}), ((X,), {"a": -X}), ((X,), {"other": X}):
        with pytest.raises(TypeError, match="arranged"):
            program(*args, **kwargs)


@pytest.mark.parametrize("name", ["m.json", "m.textproto"])
def test_the_ending_chooses_the_format(model, name):
    program = export(model, X[None], name)
    assert onnx.load(name) == program.model_proto
    assert os.listdir() == [name]


def test_looking_at_the_ir_forbids_nothing(model):
    program = export(model, X[None], optimize=False)
    held = program.model
    program.model = held
    program.save("m.onnx", keep_initializers_as_inputs=True)
    program.apply_weights(model.state_dict())
    program.optimize()
    assert [node.op_type for node in held.graph] == ["Conv", "Tanh"]
    held.graph[-1].op_type = "Relu"
    torch.testing.assert_close(program(X[None])[0], model[:2](X[None]).relu())


@pytest.mark.parametrize("external_data", [False, True])
def test_a_failed_save_of_an_edited_model_keeps_the_earlier_files(external_data):
    model, x = nn.Linear(256, 256).eval(), torch.randn(1, 256)
    program, limits = export(model, x), resource.getrlimit(resource.RLIMIT_FSIZE)
    program.model.doc_string = "edited"
    program.save("m.onnx", external_data=external_data)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(opweave.UsageError):
            program.save("m.onnx", external_data=external_data)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(os.listdir()) == 1 + external_data
    assert_matches(model, x)


def test_an_assigned_model_brings_its_weights():
    first, second = (nn.Linear(256, 256).eval() for _ in range(2))
    x = torch.randn(1, 256)
    export(second, x, "other.onnx")
    program = export(first, x)
    program.model = onnx_ir.load("other.onnx")
    os.remove("other.onnx.data")
    program.save("m.onnx")
    assert_matches(second, x)


def test_applying_weights(model):
    program, state = export(model, X[None]), {"0.bias": torch.tensor([5.0, -5.0])}
    program.apply_weights(state)
    torch.testing.assert_close(
        program(X[None])[0], torch.func.functional_call(model, state, X[None])
    )
    with pytest.raises(ValueError, match=r"shape \[2\]"):
        program.apply_weights({"0.bias": X})


def test_optimizing_and_renaming(model):
    program = export(model, X[None], dynamic_shapes=({2: "length"},), optimize=False)
    program.optimize()
    program.rename_axes({"length": "time"})
    assert op_types(program.model_proto) == ["Conv", "Tanh"]
    assert dims(program.model_proto.graph.output[0]) == [1, 2, "time"]


def test_changes_through_the_ir_are_kept(model):
    program = export(model, X[None])
    program.model.metadata_props["author"] = "someone"
    program.save("m.onnx")
    assert "someone" in [each.value for each in onnx.load("m.onnx").metadata_props]
    with pytest.raises(opweave.UsageError, match="would lose"):
        program.apply_weights({})


def test_exposed_state_is_fed_from_the_model():
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.total = nn.Buffer(torch.ones(4))

        def forward(self, x):
            return x * self.total.add_(1)

    model = Counter().eval()
    result, total = export(model, X, expose_state=True, verify=True)(X)
    torch.testing.assert_close(
        (result, total, model.total), (X * 2, torch.full([4], 2.0), X[0] ** 0)
    )
