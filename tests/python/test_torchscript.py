"""Scripted modules and functions: control flow, lists, attributes and writes within blocks."""

import math
from typing import NamedTuple

import onnx
import onnxruntime
import opweave
import pytest
import torch
from kit import assert_matches, dims, op_types
from kit import opweave as command
from opweave.__main__ import main
from torch import Tensor, nn
from torch.nn import functional

if not hasattr(torch.jit, "trace"):
    pytest.skip("this torch has no TorchScript", allow_module_level=True)

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.:DeprecationWarning")
X = torch.linspace(-3, 3.5, 12).reshape(3, 4)


def export(subject, **options):
    script = torch.jit.script(subject.eval() if isinstance(subject, nn.Module) else subject)
    axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "rows"}}}
    return opweave.export(script, X, **axes, **options)


def check(subject, opsets=(13, 21)):
    """Compare on positive, negative and mixed rows, and return the last model."""
    samples = [(torch.rand(5, 4),), (-torch.rand(2, 4),), (torch.randn(7, 4) * 3,)]
    for opset in opsets:
        program = export(subject, opset_version=opset)
        onnx.checker.check_model(program.model_proto, full_check=True)
        opweave.verify(program, samples=samples, rtol=1e-4, atol=1e-5)
    return program.model_proto


def writes_in_branches(x):
    y = x.clone()
    column = y[:, 1]
    if x.sum() > 0:
        y.add_(1).mul_(2)
    else:
        y[0] = 9.0
        column -= 1
    return y, column + 0


def writes_in_a_loop(x):
    y, total = torch.zeros_like(x), torch.zeros(4)
    for row in range(x.size(0)):
        y[row] = x[row] * row
        y[row, 1:] += 1
        total += y[row]
    return y, total


def break_and_continue(x):
    y, steps = x * 50, 0
    while y.abs().max() > 1:
        y, steps = y / 2, steps + 1
        if steps % 2 == 0:
            continue
        y = y - 0.125
        if steps > 4:
            break
    return y + steps


def early_returns(x):
    if x.max() < 0:
        return x.abs(), -1
    for row in range(x.size(0)):
        for column in range(4):
            if x[row, column] > 2:
                return x[:row], column
    return x, -2


def writes_or_rebinds(x):
    y = torch.zeros(4)
    for row in range(x.size(0)):
        if x[row, 0] > 0:
            y += x[row]
        else:
            y = y * 2
    return y


def list_filled_by_index(x):
    with torch.no_grad():
        rows = [torch.zeros(4)] * x.size(0)
    for row in range(1, x.size(0)):
        rows[row] = x[row]
    return torch.stack(rows)


def growing_tensor(x):
    y = x[:1]
    for row in range(1, x.size(0), 2):
        y = torch.cat([y, x[row : row + 1] * 2])
    return y


def list_methods(x):
    rows = [x[0]]
    for row in range(x.size(0)):
        rows.append(x[row] + rows[-1])
        if row == 1:
            rows.insert(0, rows.pop() * 2)
    rows[0] = rows[-1] - 1
    rows.extend([x[0], x[-1]])
    del rows[1]
    return torch.stack(rows, 1), torch.cat(rows[1:] + rows[:1]), len(rows)


def list_as_output(x):
    prefixes: list[Tensor] = []
    for row in range(x.size(0)):
        prefixes.append(x[: row + 1])
    return prefixes


def list_from_a_dynamic_split(x):
    total = torch.zeros(4)
    for row in x.unbind(0):
        total = total * 0.5 + row
    return total, [piece.sum(0) for piece in x.split(2)]


def list_of_numbers(x):
    picks: list[int] = []
    for row in range(x.size(0)):
        if x[row, 0] > 0:
            picks.append(row)
    return x[torch.tensor(picks, dtype=torch.int64)], len(picks)


def optional_accumulator(x):
    best: Tensor | None = None
    for row in range(x.size(0)):
        if x[row].sum() > 0:
            best = x[row] if best is None else torch.maximum(best, x[row])
    return x[0] if best is None else best


def dicts_and_tuples(x):
    parts = {"a": x, "b": x + 1}
    pair = (x[0], 1.5)
    if x.sum() > 0:
        parts["a"] = parts["b"] * 2
        pair = (x[-1], 2.5)
    return {key: value * pair[1] + pair[0] for key, value in parts.items()}


def numbers(x):
    rows = len(x)
    scale = math.sqrt(rows) + float(x[0, 0]) + max(rows, 3) // 2 + math.floor(rows / 2)
    shape = x.shape[:1] + [2, 2]  # noqa: RUF005  (TorchScript cannot unpack here)
    pair = torch.tensor([[rows, 1], [2, int(x[0, 1])]])
    return (x * scale).view(shape).to(torch.float64) + pair, x.to(pair.dtype).to(x.device)


def layers(x):
    image = functional.interpolate(x[None, None], scale_factor=2.0, mode="bilinear")
    pooled = functional.adaptive_avg_pool2d(functional.pad(image, [1, 1, 1, 1], mode="reflect"), 1)
    return functional.softmax(image + pooled, -1), functional.interpolate(image, size=[3, 5])


@pytest.mark.parametrize(
    "function",
    [
        writes_in_branches,
        writes_in_a_loop,
        break_and_continue,
        early_returns,
        writes_or_rebinds,
        list_filled_by_index,
        growing_tensor,
        list_methods,
        list_as_output,
        list_from_a_dynamic_split,
        list_of_numbers,
        optional_accumulator,
        dicts_and_tuples,
        numbers,
        layers,
    ],
)
def test_matches_eager(function):
    check(function)


def test_what_is_known_while_converting_folds_away():
    def forward(x, mask: Tensor | None = None):
        assert x.size(0) > 0, "no rows"
        if x.dim() != 2 or x.dtype != torch.float32 or mask is not None:
            return x.cos()
        if x.sum() > 1e9:
            raise ValueError(f"too large: {x.size(0)}")
        halves = list(x.chunk(2, 1))
        for index, half in enumerate(halves):
            halves[index] = half.sin()
        return torch.cat(halves, 1)

    assert op_types(check(forward)) == ["Split", "Sin", "Sin", "Concat"]


def test_a_long_static_loop_stays_a_loop():
    def forward(x):
        for _ in range(1000):
            x = x.sin()
        return x

    assert op_types(check(forward, [21])).count("Sin") == 1


def test_axis_names_pass_through_control_flow():
    assert [dims(each) for each in check(writes_in_a_loop, [21]).graph.output] == [["rows", 4], [4]]


def test_a_sequence_has_the_type_of_its_elements():
    (output,) = check(list_as_output, [21]).graph.output
    element = output.type.sequence_type.elem_type.tensor_type
    assert (element.elem_type, element.shape.dim[1].dim_value) == (onnx.TensorProto.FLOAT, 4)


class Pair(NamedTuple):
    state: Tensor
    steps: int


class Cell(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(4, 4), nn.LayerNorm(4)])
        self.state = nn.Buffer(torch.zeros(4))
        self.gains = [1.0, 2.0]

    def forward(self, x):
        self.state = torch.zeros(4)
        for row in range(x.size(0)):
            if x[row, 0] > 0:
                for layer in self.layers:
                    self.state = layer(self.state + x[row]) * self.gains[row % 2]
        return Pair(self.state, x.size(0))


def test_attributes_in_loops_and_branches():
    with pytest.warns(opweave.ExportWarning, match="state"):
        proto = check(Cell())
    assert "layers.0.weight" in [tensor.name for tensor in proto.graph.initializer]


def test_library_layers():
    model = nn.Sequential(nn.BatchNorm1d(4), nn.TransformerEncoderLayer(4, 2, 8), nn.Dropout())
    assert "If" not in op_types(check(model, [21]))


def test_numbers_are_inputs_of_a_script():
    def forward(x, times: int, gain: float):
        for _ in range(times):
            x = x * gain
        return x

    program = opweave.export(torch.jit.script(forward), (X, 2, 0.5))
    torch.testing.assert_close(program(X, 3, 2.0)[0], X * 8)


def write_through_a_choice(x):
    a, b = x + 1, x + 2
    (a if x.sum() > 0 else b).zero_()
    return a


def write_to_an_item_of_a_sequence(x):
    y, rows = x.clone(), [x[0]]
    for _ in range(x.size(0)):
        rows.append(y[0])
    y.zero_()
    return torch.stack(rows)


def write_through_a_carried_alias(x):
    shared, carried = x * 1, x * 2
    for _ in range(x.size(0)):
        carried.add_(1)
        carried = shared
    return shared


def dtype_by_branch(x):
    return x.double() if x.sum() > 0 else x


def key_by_branch(x):
    return {"a": x, "b": -x}["a" if x.sum() > 0 else "b"]


def always_raises(x):
    if x.dim() == 2:
        raise ValueError("needs a batch")
    return x


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (write_through_a_choice, "share"),
        (write_to_an_item_of_a_sequence, "share"),
        (write_through_a_carried_alias, "share"),
        (dtype_by_branch, "float64"),
        (key_by_branch, "'a'"),
        (always_raises, "needs a batch"),
    ],
)
def test_what_has_no_onnx_form_is_refused_with_its_line(function, reason):
    with pytest.raises(opweave.ConversionError, match=reason) as caught:
        export(function)
    assert "test_torchscript.py:" in str(caught.value)


def squeezes_a_static_axis(x):
    y = x[:, :1] + 1
    y.squeeze(1).add_(1)
    return y.squeeze_(1)


def squeezes_every_axis(x):
    return x[:, :1].squeeze()


def squeezes_and_goes_on(x):
    return x[:, :1].squeeze() + 1


def expands_by_a_number(x):
    return x[:, :1].expand(int(x[0, 0]), 2)


def returns_none_for_one_row(x) -> Tensor | None:
    return x + 1 if x.size(0) > 1 else None


def run(subject, x):
    model = export(subject).model_proto
    onnx.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x.numpy()})[0]


def test_a_squeeze_whose_rank_depends_on_a_size_is_right_or_checked():
    check(squeezes_a_static_axis)
    for x in X, X[:1]:
        torch.testing.assert_close(run(squeezes_every_axis, x), squeezes_every_axis(x).numpy())
    with pytest.warns(opweave.ExportWarning), pytest.raises(Exception, match="rows != 1"):
        run(squeezes_and_goes_on, X[:1])


def test_a_size_that_is_given_at_run_time_may_be_minus_one():
    for x in -torch.ones(3, 4), torch.full((1, 4), 5.0):
        torch.testing.assert_close(run(expands_by_a_number, x), expands_by_a_number(x).numpy())


def test_an_output_may_be_none():
    torch.testing.assert_close(run(returns_none_for_one_row, X), (X + 1).numpy())
    assert run(returns_none_for_one_row, X[:1]) is None


@pytest.mark.parametrize("count", [29, 32])
def test_branches_nest_as_deep_as_protobuf_reads(count):
    lines = ["def pick(x):", "    if bool(x.sum() < 0):", "        y = -x"]
    for bound in range(1, count + 1):
        lines += [f"    elif bool(x.sum() < {bound}):", f"        y = x * {bound}"]
    lines += ["    else:", "        y = x", "    return y", ""]
    pick = torch.jit.CompilationUnit("\n".join(lines)).pick
    if count < 30:
        assert op_types(opweave.export(pick, (X,)).model_proto).count("If") == count + 1
        return
    with pytest.raises(opweave.ConversionError, match="nested past ONNX's limit of 30"):
        opweave.export(pick, (X,))


def test_a_saved_file(capsys):
    model = nn.Sequential(nn.Embedding(5, 4), nn.Linear(4, 2)).eval()
    torch.jit.script(model).save("m.pt")
    assert "python -m opweave convert" in command("convert", "m.pt", status=2)
    assert main(["convert", "m.pt"]) == 2
    assert "--input" in capsys.readouterr().err
    assert main(["convert", "m.pt", "--input", "int64[batch,3]", "--opset", "13"]) == 0
    assert capsys.readouterr().out == "wrote m.onnx: opset 13\n"
    assert dims(onnx.load("m.onnx").graph.output[0]) == ["batch", 3, 2]
    assert_matches(model, torch.randint(5, (4, 3)))


def test_another_default_dtype_is_refused(request):
    torch.set_default_dtype(torch.float64)
    request.addfinalizer(lambda: torch.set_default_dtype(torch.float32))
    with pytest.raises(opweave.CaptureError, match=r"default dtype is torch\.float64"):
        opweave.export(torch.jit.script(nn.Identity()), torch.arange(4))


def test_an_axis_that_the_trace_squeezed_is_removed():
    def forward(x):
        largest = x[x[:, 0] == x[:, 0].max()]
        return largest.squeeze(0), (largest * 2).squeeze_(), x[:, None].squeeze((1, 2))

    x = torch.randn(3, 4)
    opweave.export(torch.jit.trace(forward, x), x, verify=True)
