"""What can be done with the result of an export."""

import onnx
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
    assert onnx.load("m.onnx").metadata_props[0].value == "someone"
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
