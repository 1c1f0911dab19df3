"""TorchScript that a plain module calls."""

from typing import Optional

import onnx
import opweave
import pytest
import torch
from kit import DYNAMIC, Fn, assert_matches, dims, op_types
from torch import nn, randn

pytestmark = [pytest.mark.torchscript, pytest.mark.filterwarnings("ignore:`torch.jit.")]


def export(model, x):
    shapes = {0: DYNAMIC}
    shapes = ((shapes,),) if isinstance(model, Fn) else (shapes,)
    return opweave.export(model.eval(), x, "m.onnx", dynamic_shapes=shapes, capture="direct")


class Halve(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 4)

    def forward(self, x, limit: float = 0.1):
        while x.abs().max() > limit:
            x = x / 2
        return self.layer(x)


@pytest.mark.filterwarnings("error::opweave.ExportWarning")
def test_a_script_keeps_its_loop_and_its_weights():
    script = torch.jit.script(Halve())
    model = nn.Sequential(nn.Linear(4, 4), script, nn.LayerNorm(4), script.layer, script)
    program = export(model, randn(1, 4))
    proto = onnx.load("m.onnx")
    assert op_types(proto).count("Loop") == 2
    assert dims(proto.graph.output[0])[1] == 4
    assert [x.name for x in proto.graph.initializer].count("1.layer.bias") == 1
    opweave.verify(program, samples=[(randn(3, 4) * 100,)])


def straight(x):
    return x.sigmoid() * x


def reads_sizes(x, count: int):
    return x.view(x.size(0) * 2, -1)[:count], x.size(0), x.numel() / 2


def containers(x, other: Optional[torch.Tensor] = None):  # noqa: UP045
    if x.sum() > 0:
        x.add_(1)
    return {"parts": [x, x * 2]}, other


@pytest.mark.filterwarnings("error::opweave.ExportWarning")
@pytest.mark.parametrize(
    ("function", "call"),
    [
        (straight, lambda f, x: f(x)),
        (reads_sizes, lambda f, x: f(x, count=x.shape[0] + 1)),
        (containers, lambda f, x: (f(y := x + 0), f(x * 1, x), y)),
    ],
)
def test_scripted_functions(function, call):
    script = torch.jit.script(function)
    export(Fn(lambda x: call(script, x)), torch.ones(1, 4))
    for x in torch.ones(1, 4), torch.rand(3, 4), -torch.rand(2, 4):
        assert_matches(lambda x: call(function, x), x)


def test_the_length_of_a_list_is_checked():
    @torch.jit.script
    def rows(x):
        return [x[row] * 2 for row in range(x.size(0))]

    with pytest.warns(opweave.ExportWarning, match="a list of 2"):
        program = export(Fn(lambda x: sum(rows(x))), randn(2, 4))
    assert_matches(lambda x: x.sum(0) * 2, randn(2, 4))
    with pytest.raises(Exception, match="check that"):
        program(randn(3, 4))


def test_state_within_a_script():
    class Total(nn.Module):
        def __init__(self):
            super().__init__()
            self.total = nn.Buffer(torch.zeros(4))

        def forward(self, x):
            self.total = self.total + x.sum(0)
            return x * self.total

    model = nn.Sequential(nn.ReLU(), torch.jit.script(Total()))
    with pytest.warns(opweave.ExportWarning, match="'1.total' is state"):
        program = export(model, torch.ones(2, 4))
    assert not model[1].total.any()
    x = torch.rand(3, 4)
    _, total = program(x)
    torch.testing.assert_close(program(x, **{"1.total": total})[0], x * x.sum(0) * 2)
